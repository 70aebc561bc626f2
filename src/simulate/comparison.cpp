#include "simulate/comparison.h"

#include <algorithm>
#include <random>
#include <thread>

#include "simulate/simulation.h"

namespace spate::simulate {
namespace {

// How long the engine runs before the load begins. The runs are spread evenly over KEDA's 30 s polling interval.
Duration warm_up_of(const Experiment& experiment, int run) {
  const double offset = static_cast<double>(std::mt19937(experiment.seed)() % 1000) / 1000;
  return 10s + from_seconds(30 * (run + offset) / experiment.runs);
}

// Runs each simulation on its own thread, as they share no mutable state, and then brings all to the same end time,
// which it returns.
Duration run_in_parallel(std::deque<Simulation>& simulations, const Experiment& experiment) {
  std::vector<Duration> ends(simulations.size(), experiment.duration.value_or(0s));
  std::vector<std::jthread> threads;
  threads.reserve(simulations.size());
  for (size_t i = 0; i < simulations.size(); ++i) {
    threads.emplace_back([&, i] {
      if (experiment.duration) return simulations[i].run_until(*experiment.duration);
      ends[i] = simulations[i].settle(experiment.load.length());
    });
  }
  threads.clear();
  const Duration end = std::ranges::max(ends);
  for (Simulation& simulation : simulations) simulation.run_until(end);
  return end;
}

// The wait target of the variants that have one, or zero if they differ.
Duration shared_target(const Experiment& experiment) {
  Duration shared{};
  for (const Variant& variant : experiment.variants) {
    if (variant.target_wait == 0s) continue;
    if (shared != 0s && shared != variant.target_wait) return {};
    shared = variant.target_wait;
  }
  return shared;
}

void judge(const Experiment& experiment, Comparison& comparison) {
  const Duration shared = shared_target(experiment);
  for (size_t i = 0; i < experiment.variants.size(); ++i) {
    VariantResult& result = comparison.results[i];
    const Duration own = experiment.variants[i].target_wait;
    result.target_wait = own > 0s ? own : shared;
    // The wait is compared in milliseconds, as it is printed.
    result.met_target = result.target_wait > 0s && result.figures.wait() < to_seconds(result.target_wait + 500us);
  }
}

}  // namespace

Comparison compare(const Experiment& experiment, const SourceCatalog& catalog) {
  Comparison comparison{.results = std::vector<VariantResult>(experiment.variants.size())};
  for (int run = 0; run < experiment.runs; ++run) {
    const auto items = experiment.load.draw(experiment.seed * 1000 + run);
    for (const Item& item : items) comparison.work_seconds += to_seconds(item.takes) / experiment.runs;
    std::deque<Simulation> simulations;
    for (const Variant& variant : experiment.variants)
      simulations.emplace_back(variant, catalog, items, experiment.workers, experiment.load.start,
                               warm_up_of(experiment, run));
    comparison.duration = std::max(comparison.duration, run_in_parallel(simulations, experiment));
    for (size_t i = 0; i < simulations.size(); ++i) {
      VariantResult& result = comparison.results[i];
      const Figures figures = simulations[i].workers().figures();
      for (const Column& column : kColumns) result.figures.*column.figure += figures.*column.figure / experiment.runs;
      result.effort += simulations[i].effort();
      result.figures.open_wait = std::max(result.figures.open_wait, figures.open_wait);
      result.timeline.add_run(simulations[i].workers().timeline(), experiment.runs, run == experiment.runs / 2);
    }
  }
  judge(experiment, comparison);
  return comparison;
}

}  // namespace spate::simulate
