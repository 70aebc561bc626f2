#pragma once

#include <atomic>
#include <optional>
#include <vector>

#include "advise/question.h"

namespace spate::advise {

// What a variant would come to over the whole load, as far as a Sample tells. Excerpts cannot tell what is left at
// the end, so from them `unfinished` and `open_wait` are zero.
struct Estimate : simulate::Figures {
  double effort = 0;        // See `Simulation::effort`.
  double whole_effort = 0;  // What one run of the whole load would take.
};

// The traffic on which the search tries settings. It is the whole load if that is quick to simulate, and otherwise
// excerpts from its quiet and its busy times, each weighted by how much of the load it stands for.
class Sample {
 public:
  // The whole load, drawn `runs` times. The question must outlive the sample.
  static Sample whole(const Question& question, int runs);
  // About `count` excerpts, and the busiest one. Each is played after a lead-in that is not counted, and that outlasts
  // `delay`, the time for which the object keeps replicas. Returns the whole load if that is hardly longer.
  static Sample excerpts(const Question& question, int count, Duration delay);

  // The same times of the load, with other arrivals and item times. Each `number` gives others.
  Sample redrawn(unsigned number) const;
  // Simulates the parts on as many threads as there are cores. Gives up as soon as that has taken over `most_effort`.
  std::optional<Estimate> estimate_within(const simulate::Variant& variant, double most_effort) const;
  // For a variant that is known to be quick enough to simulate.
  Estimate estimate(const simulate::Variant& variant) const;

  bool is_whole() const { return is_whole_; }
  int size() const { return static_cast<int>(parts_.size()); }
  // The simulated time, with the lead-ins.
  Duration length() const;

 private:
  // Its times count from the start of the load.
  struct Part {
    Duration begins{};
    Duration counts_from{};
    Duration ends{};
    double weight = 1;
    std::vector<simulate::Item> items;
    Duration warm_up{};
  };
  struct Outcome;

  Sample(const Question& question, std::vector<Part> parts, bool is_whole, unsigned number);
  // Takes its effort from `effort_left`, which all parts share, and stops early if that falls below zero.
  Outcome play(const Part& part, const simulate::Variant& variant, std::atomic<double>& effort_left) const;
  static double wait_percentile(const std::vector<Outcome>& outcomes);

  const Question* question_;
  std::vector<Part> parts_;
  bool is_whole_;
};

}  // namespace spate::advise
