#pragma once

#include "faults/referee/cap_rules.h"
#include "faults/referee/history_rules.h"
#include "faults/referee/hpa_rules.h"
#include "faults/referee/job_rules.h"

namespace spate::faults {

// The fault simulation's oracle. It checks each of spate's writes against the documented rules, given what the sending
// process had seen when it sent the write. It shares no code with the scaling policy.
class Referee {
 public:
  Referee(Loop& loop, Cluster& cluster) : views(loop, cluster), terms(loop, views), loop_(loop), cluster_(cluster) {}

  void started(int process, const Clocks::Machine& machine, bool elects);
  void changed(const std::string& plural, const Change& change, const Call* call);
  // A process has served `value` to an HPA.
  void served(int process, const App& app, double value, Time asked);
  void restored();
  // The leader has had the time to put the brake on every HPA.
  void brake_is_due();

  Time last_write() const { return last_write_; }
  // Describes the first violation and the rule that it broke. Empty if there is none.
  const std::string& broken() const { return broken_; }

  Views views;
  Terms terms;

 private:
  using Check = std::function<void(const Write&, Verdict&)>;

  void check_lease(const Call& call);
  void firing_recorded(JsonView schedule, const Call& call);
  void hpa_written(JsonView hpa, const Call& call);
  void count_changed(const App& app, const Change& change, const Call* call);
  void scaled_by_spate(const App& app, const Change& change, const Call& call);
  void scaled_by_hpa(const App& app, const Change& change, const Call& call);
  void job_changed(const Change& change, const Call& call);
  void count_under_cap(const Write& write, int replicas, Time earliest, Verdict& verdict);
  Write write_of(const App& app, const Call& call) const;
  static std::span<const View> candidates(const Write& write, Time earliest);
  static void check_each_view(Write write, Time earliest, const Check& check, Verdict& verdict);
  void conclude(const std::string& action, const Verdict& verdict);

  Loop& loop_;
  Cluster& cluster_;
  HistoryRules history_{loop_, views};
  HpaRules hpas_{loop_};
  JobCountRules jobs_;
  ScheduledJobRules scheduled_jobs_;
  CapRules cap_{views};
  std::map<std::string, Time> firings_recorded_;  // By Schedule.
  bool elects_ = false;                           // If false, the Lease only announces the process.
  Time last_write_ = kLongAgo;
  std::string broken_;
};

}  // namespace spate::faults
