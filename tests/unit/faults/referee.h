#pragma once

#include "faults/cluster.h"

namespace spate::faults {

// A value that holds from each change until the next.
class Timeline {
 public:
  struct Step {
    Time since;
    std::optional<int> value;  // Empty while it is unknown.
  };
  struct Stretch {
    int most = 0;
    Duration known{};  // How much of it the value was known for.
    Time began;
  };

  void record(Time now, std::optional<int> value) { steps_.push_back({now, value}); }
  Step at(Time time) const;
  // The stretch before `end` in which the value was known for `length` in all, or else back to `earliest`.
  Stretch before(Time end, Duration length, bool unknown_counts = true, Time earliest = kLongAgo) const;
  // Since when it had been unknown at `time`, or `time` itself.
  Time unknown_since(Time time) const;

 private:
  std::vector<Step> steps_;
};

// Judges each write against the scaling rules, by what its sender had been shown when it sent it. It shares no code
// with the policy.
class Referee {
 public:
  Referee(Loop& loop, Cluster& cluster) : loop_(loop), cluster_(cluster) {}

  void read(int process, const App& app, std::optional<int> length);
  void shown(int process, JsonView object);
  void changed(const std::string& plural, const Change& change, const Call* call);

  // What is not yet as it must be once faults have ended. Empty if nothing.
  std::string unsettled() const;
  Time last_write() const { return last_write_; }
  const std::vector<std::string>& broken() const { return broken_; }

 private:
  // What one process knows of one app.
  struct Sight {
    Timeline lengths;
    Timeline maximum;
    Timeline paused;
    Timeline version;  // The newest of the Deployment.
    int lowest_maximum = std::numeric_limits<int>::max();
    Time judged_at = kNever;  // When it was first shown the object with a status.
    Time shown_at = kNever;
    std::vector<std::pair<Time, int>> changes;
  };
  struct History {
    int changed_in = 0;             // The version of the Deployment.
    Time overridden_at = kLongAgo;  // By a person.
    std::vector<std::pair<Time, int>> counts;
  };
  struct Write {
    const App& app;
    const Sight& sight;
    Time sent;
    Time term_began;
    int from;
    int to;
  };

  void check_authority(const std::string& plural, const Call& call);
  void count_changed(const App& app, int from, int to, const Call* call);
  void check_out(const Write& write);
  void check_in(const Write& write);
  void check_rest(const Write& write);
  void check_window(const Write& write);
  void check_job(const Change& change, const Call& call);
  void require(bool holds, std::string_view rule);

  Loop& loop_;
  Cluster& cluster_;
  std::map<std::pair<int, std::string>, Sight> sights_;
  std::map<std::string, History> histories_;
  std::map<int, Timeline> brakes_;  // As each process was shown it.
  Timeline leader_;
  bool elected_ = false;
  Time last_write_ = kLongAgo;
  std::string judging_;
  std::vector<std::string> broken_;
};

}  // namespace spate::faults
