#pragma once

#include "engine/ports/status_sink.h"

namespace spate {

struct WorkerHealth;

// The WorkersFailing condition, which an object has only while its workers fail or were lately killed. Its message
// changes ever more rarely the longer the trouble lasts, so that a crash loop costs few writes.
class WorkersCondition {
 public:
  static constexpr std::string_view kType = "WorkersFailing";

  // What the condition should be. Its reason is the name of the state. Empty if there should be none.
  static std::optional<Condition> wanted_for(const WorkerHealth* health, bool of_jobs);

  // `is_stored` means that an earlier process wrote the condition, and this one has yet to look at the workers.
  WorkersCondition(Condition shown, Time now, bool is_stored);

  // Returns whether `wanted` may replace what is shown. If not, lowers `review_at` to the time when it may.
  bool admits(const std::optional<Condition>& wanted, Time now, Time& review_at) const;
  void show(Condition condition, Time now);
  const Condition& shown() const { return shown_; }

 private:
  Condition shown_;
  Time since_;
  Time kept_until_;
  Time message_kept_until_;
};

}  // namespace spate
