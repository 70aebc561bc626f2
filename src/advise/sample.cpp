#include "advise/sample.h"

#include <algorithm>
#include <atomic>
#include <limits>
#include <map>
#include <numeric>
#include <random>
#include <thread>
#include <utility>

#include "simulate/simulation.h"

namespace spate::advise {
namespace {

using namespace simulate;

// The figures that add up over time.
constexpr double Figures::* kSums[] = {&Figures::replica_seconds, &Figures::pods_started, &Figures::interrupted};

// The part of a load from `begins` to `ends`, with its times counted from `begins`.
Load cut(const Load& load, Duration begins, Duration ends) {
  Load part{.item_time = load.item_time, .item_spread = load.item_spread, .slowdown = load.slowdown};
  if (part.slowdown) part.slowdown->at -= begins;
  for (const Batch& batch : load.batches) {
    if (batch.at >= ends) break;
    const Duration from = std::max(batch.at, begins);
    const Duration span = std::min(batch.at + batch.span, ends) - from;
    if (batch.span == 0s && span == 0s) part.batches.push_back({from - begins, batch.items});
    if (span > 0s)
      part.batches.push_back({from - begins, batch.items * to_seconds(span) / to_seconds(batch.span), span});
  }
  return part;
}

std::vector<double> items_in_each(const Load& load, Duration step, size_t steps) {
  std::vector<double> items(steps);
  for (const Batch& batch : load.batches) {
    if (batch.span == 0s) items.at(batch.at / step) += batch.items;
    for (Duration from = batch.at; from < batch.at + batch.span;) {
      const Duration until = std::min(batch.at + batch.span, (from / step + 1) * step);
      items.at(from / step) += batch.items * to_seconds(until - from) / to_seconds(batch.span);
      from = until;
    }
  }
  return items;
}

// Picks the busiest step, and `count` of the others at equal distances in the order of their items. Waits come from
// the steps with many items and cost from all, so a step's chance is half by its items and half by its time. Returns
// how many steps each pick stands for.
std::map<size_t, double> pick_steps(const std::vector<double>& items, int count) {
  std::vector<size_t> order(items.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](size_t step) { return std::pair(items[step], step); });
  std::map<size_t, double> weights{{order.back(), 1}};
  const double total = std::accumulate(items.begin(), items.end(), 0.0) - items[order.back()];
  order.pop_back();
  const double even_share = 1.0 / static_cast<double>(order.size());
  double next_pick = 0.5;
  double expected = 0;
  for (const size_t step : order) {
    const double picks = count * (even_share + (total > 0 ? items[step] / total : even_share)) / 2;
    expected += picks;
    while (next_pick < expected) {
      weights[step] += 1 / picks;
      ++next_pick;
    }
  }
  return weights;
}

}  // namespace

struct Sample::Outcome {
  Estimate figures;
  std::vector<float> waits;  // In rising order.
  double weight = 1;
};

Sample::Sample(const Question& question, std::vector<Part> parts, bool is_whole, unsigned number)
    : question_(&question), parts_(std::move(parts)), is_whole_(is_whole) {
  std::seed_seq seeds{question.experiment.seed, number};
  std::mt19937 random(seeds);
  for (Part& part : parts_) {
    part.items = cut(question.experiment.load, part.begins, part.ends).draw(random());
    // The load begins anywhere in KEDA's polling interval of 30 s.
    part.warm_up = 10s + 1ms * (random() % 30'000);
  }
}

Sample Sample::whole(const Question& question, int runs) {
  const Part part{.ends = question.experiment.duration.value(), .weight = 1.0 / runs};
  return {question, std::vector(runs, part), /*is_whole=*/true, 0};
}

Sample Sample::excerpts(const Question& question, int count, Duration delay) {
  const Experiment& experiment = question.experiment;
  const Duration duration = experiment.duration.value();
  const Duration lead_in = std::min<Duration>(delay, 1h) + 1min + 2 * question.wait +
                           4 * (experiment.workers.start_time + experiment.load.item_time);
  const Duration step = 2 * lead_in;
  if ((count + 1) * (step + lead_in) * 5 >= duration * 4) return whole(question, 1);
  std::vector<Part> parts;
  for (const auto [index, weight] : pick_steps(items_in_each(experiment.load, step, duration / step + 1), count)) {
    const Duration from = step * static_cast<int64_t>(index);
    parts.push_back({std::max<Duration>(from - lead_in, 0s), from, std::min(from + step, duration), weight});
  }
  return {question, std::move(parts), /*is_whole=*/false, 0};
}

Sample Sample::redrawn(unsigned number) const { return {*question_, parts_, is_whole_, number}; }

Duration Sample::length() const {
  Duration length{};
  for (const Part& part : parts_) length += part.ends - part.begins;
  return length;
}

Sample::Outcome Sample::play(const Part& part, const Variant& variant, std::atomic<double>& effort_left) const {
  const Experiment& experiment = question_->experiment;
  Simulation simulation(variant, question_->catalog, part.items, experiment.workers,
                        experiment.load.start + part.begins, part.warm_up);
  Workers& workers = simulation.workers();
  Duration reached{};
  const auto run_until = [&](Duration time) {
    do {
      const double effort = simulation.effort();
      simulation.run_until(reached = std::min(reached + 10s, time));
      effort_left -= simulation.effort() - effort;
    } while (reached < time && effort_left >= 0);
  };
  run_until(part.counts_from - part.begins);
  const Figures before = workers.figures();
  const size_t finished_before = workers.waits().size();
  run_until(part.ends - part.begins);
  const Figures after = workers.figures();

  const auto waits = workers.waits().subspan(finished_before);
  Outcome outcome{.figures = {after}, .waits = {waits.begin(), waits.end()}, .weight = part.weight};
  Estimate& figures = outcome.figures;
  for (const auto sum : kSums) figures.*sum -= before.*sum;
  if (!is_whole_) figures.unfinished = figures.open_wait = 0;
  figures.effort = simulation.effort();
  figures.whole_effort =
      figures.effort * to_seconds(part.ends - part.counts_from) / to_seconds(part.ends - part.begins);
  // Items that never start must not make the waits look short.
  outcome.waits.insert(outcome.waits.end(), workers.waiting(), static_cast<float>(after.open_wait / 2));
  std::ranges::sort(outcome.waits);
  return outcome;
}

double Sample::wait_percentile(const std::vector<Outcome>& outcomes) {
  const auto items_above = [&](double wait) {
    double items = 0;
    for (const Outcome& outcome : outcomes)
      items +=
          outcome.weight * static_cast<double>(outcome.waits.end() - std::ranges::upper_bound(outcome.waits, wait));
    return items;
  };
  const double allowed = 0.05 * items_above(-1);
  double low = 0;
  double high = 2 * to_seconds(Load::kLongest);
  while (high - low > 1e-4) {
    const double middle = (low + high) / 2;
    (items_above(middle) > allowed ? low : high) = middle;
  }
  return low;
}

Estimate Sample::estimate(const Variant& variant) const {
  return estimate_within(variant, std::numeric_limits<double>::max()).value();
}

std::optional<Estimate> Sample::estimate_within(const Variant& variant, double most_effort) const {
  std::atomic<double> effort_left = most_effort;
  std::vector<Outcome> outcomes(parts_.size());
  std::atomic<size_t> next = 0;
  const auto work = [&] {
    for (size_t i = next++; i < parts_.size() && effort_left >= 0; i = next++)
      outcomes[i] = play(parts_[i], variant, effort_left);
  };
  std::vector<std::jthread> threads;
  while (threads.size() + 1 < std::min<size_t>(parts_.size(), std::thread::hardware_concurrency()))
    threads.emplace_back(work);
  work();
  threads.clear();
  if (effort_left < 0) return std::nullopt;

  Estimate total;
  total.p95_wait = wait_percentile(outcomes);
  double items = 0;
  for (const auto& [figures, waits, weight] : outcomes) {
    for (const auto sum : kSums) total.*sum += weight * figures.*sum;
    total.unfinished += weight * figures.unfinished;
    total.whole_effort += weight * figures.whole_effort;
    total.effort += figures.effort;
    total.open_wait = std::max(total.open_wait, figures.open_wait);
    total.most_replicas = std::max(total.most_replicas, figures.most_replicas);
    if (!waits.empty()) total.longest_wait = std::max<double>(total.longest_wait, waits.back());
    total.mean_wait += weight * std::accumulate(waits.begin(), waits.end(), 0.0);
    items += weight * static_cast<double>(waits.size());
  }
  if (items > 0) total.mean_wait /= items;
  return total;
}

}  // namespace spate::advise
