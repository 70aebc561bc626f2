#pragma once

#include <deque>
#include <map>
#include <optional>

#include "base/service_locator.h"
#include "spec/objects/object_meta.h"

namespace spate {

class ShadowComparison;

// Finds the ShadowComparison of each object. This service exists only in shadow mode.
class ShadowComparisons {
 public:
  explicit ShadowComparisons(ServiceLocator& services) : loop_(services.loop()) {}

  // Null if there is no such object.
  const ShadowComparison* find(const ObjectMeta& object) const;
  // Logs one line for each object that spate would have scaled.
  void log_summaries() const;

 private:
  friend class ShadowComparison;

  Loop& loop_;
  std::map<std::string, const ShadowComparison*> by_object_;
};

// In shadow mode spate runs beside another autoscaler and changes nothing. For one object, this class matches the
// changes that spate would have made with those that really happened, and measures how much sooner spate was.
class ShadowComparison : NonCopyable {
 public:
  // Both arguments must outlive the comparison.
  ShadowComparison(ShadowComparisons& all, const ObjectMeta& object);
  ~ShadowComparison();

  void would_scale(int from, int to);
  void really_has(int replicas);
  // For a ScaledJob, each Job counts as one move. `later` is how long after spate's Job the real Job was created.
  void would_create_job() { ++moves_; }
  void job_really_created(Duration later);

  // The count that the other autoscaler has set. Empty for a ScaledJob, and until the target is found.
  std::optional<int> real_replicas() const { return real_ ? std::optional(real_->to) : std::nullopt; }
  // The result so far, in words for `spate explain`.
  std::string summary() const;

 private:
  friend class ShadowComparisons;

  // One change of the replica count.
  struct Move {
    int from = 0;
    int to = 0;
    Time at;

    // Whether this move arrives at or passes the count that `other` went to, in the same direction.
    bool reaches(const Move& other) const {
      return other.to > other.from ? from < other.to && to >= other.to : from > other.to && to <= other.to;
    }
  };

  // Counts a move of spate's that the last real change has reached.
  void matched(const Move& ours);
  void count_match(std::string_view message, Json log_fields, Duration sooner);
  Json fields() const;

  ShadowComparisons& all_;
  const ObjectMeta& object_;
  std::optional<Move> real_;    // The last real change. Before any change, the first count seen.
  std::deque<Move> unmatched_;  // spate's moves that no real change has matched yet, all in one direction.
  int64_t moves_ = 0;
  int64_t matches_ = 0;
  Duration total_sooner_{};  // Summed over all matches.
};

}  // namespace spate
