#include "faults/app.h"

#include <array>
#include <cmath>
#include <string_view>

namespace spate::faults {
namespace {

void choose_scaling_rules(App& app, Dice& dice) {
  app.keda_pace = dice.one_in(6);
  app.by_value = dice.one_in(4);
  // The value changes whenever a pod starts, and nothing announces that.
  if (app.by_value) app.queue.pushes = false;
  app.uses_cpu = app.through_hpa && dice.one_in(2);
  app.min = dice.one_in(3) ? dice.count(1, 2) : 0;
  app.cooldown = dice.count(0, 60) * 1s;
  if (dice.one_in(4)) app.up_window = dice.count(1, 30) * 1s;
  if (!dice.one_in(4)) app.down_window = dice.count(0, 45) * 1s;
  if (dice.one_in(3)) app.up_pods = dice.count(2, 6);
  if (dice.one_in(3)) app.down_pods = dice.count(2, 6);
  if (dice.one_in(4)) app.fallback = dice.count(2, 6);
}

// Its items are either well inside the grace period or well beyond it.
void choose_wait_target(App& app, Dice& dice) {
  app.target_wait = 30s + std::chrono::ceil<std::chrono::seconds>(2 * app.pod_start);
  app.item_time = (dice.one_in(2) ? dice.count(3, 4) : dice.count(15, 25)) * 1s;
  app.states_item_time = dice.one_in(3);
  app.counts_arrivals = !dice.one_in(3);
  app.min = dice.one_in(4) ? 1 : 0;
  if (dice.one_in(4)) app.cooldown = dice.count(1, 60) * 1s;
  if (dice.one_in(6)) app.down_window = dice.count(0, 45) * 1s;
  if (dice.one_in(6)) app.up_pods = dice.count(2, 6);
  if (dice.one_in(4)) app.fallback = dice.count(2, 6);
}

}  // namespace

double App::metric(int running) const {
  if (!by_value) return queue.length + queue.in_flight;
  // Cut to thousandths, so that rounding never asks for one replica more than the items need.
  return std::floor(1000.0 * queue.length / std::max(running, 1)) / 1000;
}

std::deque<App> choose_apps(Dice& dice, bool through_hpas, bool with_wait_target) {
  static constexpr std::array kRollouts{"", "gradual", "immediate"};
  std::deque<App> apps;
  for (const char* name : {"web", "mail", "thumbs", "batch"}) {
    const bool has_wait_target = name == std::string_view("thumbs");
    if (has_wait_target && !with_wait_target) continue;
    App& app = apps.emplace_back();
    app.name = name;
    app.runs_jobs = app.name == "batch";
    app.through_hpa = through_hpas && !app.runs_jobs && !has_wait_target;
    app.queue.pushes = !dice.one_in(4);
    app.pod_start = dice.span(200ms, dice.one_in(2) ? 2s : 40s);
    if (app.runs_jobs) {
      app.strategy = dice.one_in(2) ? "default" : "accurate";
      app.rollout = dice.pick(kRollouts);
    } else if (has_wait_target) {
      choose_wait_target(app, dice);
    } else {
      choose_scaling_rules(app, dice);
    }
  }
  return apps;
}

int choose_maximum(const App& app, Dice& dice) { return app.runs_jobs ? dice.count(2, 8) : dice.count(7, 24); }

}  // namespace spate::faults
