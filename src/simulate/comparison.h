#pragma once

#include "simulate/load.h"
#include "simulate/variant.h"
#include "simulate/workers.h"

namespace spate::simulate {

// What `spate simulate` is asked to compare: several variants of a manifest, under one load and one model of the
// workers.
struct Experiment {
  std::string load_name;
  Load load;
  WorkerModel workers;
  std::vector<Variant> variants;
  std::optional<Duration> duration;  // If unset, a run lasts until every variant has stopped changing.
  unsigned seed = 1;
  int runs = 1;
  std::vector<std::string> notes;  // Sentences for the user about where the model comes from.
};

struct VariantResult {
  Figures figures;    // The mean of the runs.
  Timeline timeline;  // The mean cost of the runs, and the points of the middle run.
  // The wait target that the variant is judged by: its own, or else the one that all the others have. Zero if none.
  Duration target_wait{};
  bool met_target = false;
  double effort = 0;  // The sum of the runs' `Simulation::effort`.
};

struct Comparison {
  Duration duration{};                 // The longest of the runs.
  double work_seconds = 0;             // The time that all items take together; the mean of the runs.
  std::vector<VariantResult> results;  // One for each variant.
};

// One column of the results, with its heading in the table and its key in JSON.
struct Column {
  std::string_view heading;
  std::string_view key;
  double Figures::* figure;
};

inline constexpr Column kColumns[] = {
    {"mean wait", "mean_wait_s", &Figures::mean_wait},     {"p95 wait", "p95_wait_s", &Figures::p95_wait},
    {"longest", "longest_wait_s", &Figures::longest_wait}, {"replica-seconds", "replica_s", &Figures::replica_seconds},
    {"peak", "peak_replicas", &Figures::most_replicas},    {"starts", "pods_started", &Figures::pods_started},
    {"interrupted", "interrupted", &Figures::interrupted}, {"unfinished", "unfinished", &Figures::unfinished},
};

// Simulates every variant and averages the runs. Within a run, all variants get the same items and the same
// duration. Runs differ in the random times, and in the point of the polling cycle at which the load begins.
Comparison compare(const Experiment& experiment, const SourceCatalog& catalog);

}  // namespace spate::simulate
