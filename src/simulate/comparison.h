#pragma once

#include "simulate/load.h"
#include "simulate/variant.h"

namespace spate::simulate {

struct Experiment {
  std::string load_name;
  Load load;
  WorkerModel workers;
  std::vector<Variant> variants;
  std::optional<Duration> duration;  // Unset, it lasts until every variant has come to rest.
  unsigned seed = 1;
  int runs = 1;
};

struct VariantResult {
  Figures figures;    // The mean of the runs.
  Timeline timeline;  // Of the middle run.
};

struct Comparison {
  Duration duration{};                 // The longest of the runs.
  std::vector<VariantResult> results;  // One for each variant.
};

// In each run, all variants get the same arrivals for the same time. Runs differ in the random moments of the arrivals,
// and in where in a polling cycle they begin.
Comparison compare(const Experiment& experiment, const SourceCatalog& catalog);

// What was simulated, in a few sentences.
std::vector<std::string> describe_setup(const Experiment& experiment, const Comparison& comparison);
// The headings, and then a row for each variant.
std::vector<std::vector<std::string>> tabulate(const Experiment& experiment, const Comparison& comparison);

std::string to_table(const Experiment& experiment, const Comparison& comparison);
Json to_json(const Experiment& experiment, const Comparison& comparison);
// One page, with no script and no outside asset.
std::string to_html(const Experiment& experiment, const Comparison& comparison);

}  // namespace spate::simulate
