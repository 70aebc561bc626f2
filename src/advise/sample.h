#pragma once

#include <vector>

#include "advise/question.h"

namespace spate::advise {

// What a variant would come to over the whole load, as far as a Sample tells.
struct Estimate {
  double wait = 0;  // The 95th percentile, in seconds.
  double replica_seconds = 0;
  double most_replicas = 0;
  double interrupted = 0;
  double unfinished = 0;  // Always zero for excerpts.
  double effort = 0;      // See `Simulation::effort`.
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
