#pragma once

#include <algorithm>
#include <vector>

#include "advise/question.h"

namespace spate::advise {

// What a variant would come to over the whole load, as far as a Sample tells. Excerpts cannot tell what is left at
// the end, so from them `unfinished` and `open_wait` are zero.
struct Estimate : simulate::Figures {
  // An item that never starts counts as late, even if it is one of the slowest 5%.
  double wait() const { return std::max(p95_wait, open_wait); }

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
  // Simulates the parts on as many threads as there are cores.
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
  Outcome play(const Part& part, const simulate::Variant& variant) const;
  static double wait_percentile(const std::vector<Outcome>& outcomes);

  const Question* question_;
  std::vector<Part> parts_;
  bool is_whole_;
};

}  // namespace spate::advise
