#pragma once

#include <span>

#include "faults/cluster.h"

namespace spate::faults {

// A count that the referee knows only within bounds, as when a process may not yet have noticed that its clock was set.
struct Range {
  int low = 0;
  int high = 0;

  bool operator==(const Range&) const = default;
};

// Everything that one process had seen of one app. It is valid from `since` until the next View.
struct View {
  enum class Reading { none, failed, good };

  bool may_scale() const { return !object_uid.empty() && !paused && !invalid; }
  bool watched() const { return may_scale() && count && reading == Reading::good; }
  bool operator==(const View&) const = default;

  Time since = kLongAgo;
  int64_t moment = 0;
  Duration skew{};  // The error of the process's wall clock.
  std::optional<bool> frozen;
  std::optional<Time> capped_since;

  std::string object_uid;  // Empty while there is no ScaledObject or ScaledJob.
  WallTime object_created;
  bool has_status = false;  // Some process has reported whether the object is active.
  bool paused = false;
  bool invalid = false;
  int maximum = 0;
  Range least;  // The minimum, as far as Schedules raise it.
  Range most;   // The maximum, as far as Schedules lower it.
  std::string image;
  int jobs_listed_after = 0;  // The number of restores before the Jobs were last listed.

  std::optional<int> count;  // Empty while there is no target.
  Time count_since = kLongAgo;
  int ready = 0;
  int64_t target_serial = 0;
  int64_t count_serial = 0;
  WallTime target_created;

  Reading reading = Reading::none;
  double value = 0;
  int in_flight = 0;  // Part of `value`.
  Time read_at = kLongAgo;
};

// Keeps the history of what each process was shown, so that a write can be judged by what its sender knew.
class Views {
 public:
  Views(Loop& loop, Cluster& cluster);

  void started(int process, const Clocks::Machine& machine);
  void ended(int process) { processes_[process].machine = nullptr; }
  void shown(int process, const std::string& plural, JsonView object, bool deleted);
  // `restores` is the number of restores before the API server produced the list.
  void listed(int process, const std::string& plural, JsonView items, int restores);
  // The value is empty if the read failed.
  void read(int process, const App& app, std::optional<double> value);
  void throttled(int process) { processes_[process].throttled_at = loop_.now(); }
  // The process was frozen or its clock was set, so before `until` it may apply the floors and ceilings of another
  // time.
  void clock_disturbed(int process, Time until);
  int64_t next_moment() { return ++moment_; }

  // All of a process's views of an app, oldest first. There is at least one.
  std::span<const View> of(int process, const App& app) const { return processes_.at(process).views.at(app.name); }
  // Like `of`, but only the views up to `moment`.
  std::span<const View> until(int process, const App& app, int64_t moment) const;
  // When the process had last read any trigger, as of that moment.
  Time last_read(int process, int64_t moment) const;
  // The earliest time at which `call` can have been decided on, for requests that are sent again after a 429.
  Time earliest_decision(const Call& call) const;
  // Returns the spec of the last Lease with another holder that the process has seen since the previous call, if any.
  std::optional<std::string> take_lease_of_another(int process) {
    return std::exchange(processes_[process].lease_of_another, {});
  }
  // When any process last saw the cap go from on to off, which makes it forget what was added under the cap.
  Time cap_seen_lifted_at() const { return cap_seen_lifted_at_; }
  Duration skew(int process) const { return of(process, cluster_.apps.front()).back().skew; }
  Time clock_disturbed_until(int process) const { return processes_.at(process).clock_disturbed_until; }

 private:
  struct Seen {
    const Clocks::Machine* machine = nullptr;  // Null once the process has ended.
    std::map<std::string, std::vector<View>> views;
    std::map<std::string, Json> schedules;
    int64_t lease_serial = 0;
    std::optional<std::string> lease_of_another;
    Time throttled_at = kLongAgo;
    Time clock_disturbed_until = kLongAgo;
  };

  void update(Seen& seen, const App& app, const std::function<void(View&)>& edit);
  void update_all(Seen& seen, const std::function<void(View&)>& edit);
  void apply_schedules(const Seen& seen, const App& app, View& view) const;
  void tick();

  Loop& loop_;
  Cluster& cluster_;
  std::map<int, Seen> processes_;
  int64_t moment_ = 0;
  Time cap_seen_lifted_at_ = kLongAgo;
  Alarm ticker_{loop_, [this] { tick(); }};
};

}  // namespace spate::faults
