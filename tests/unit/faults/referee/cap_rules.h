#pragma once

#include "faults/referee/write.h"

namespace spate::faults {

// The brake's `maxAddedPerMinute` whenever a simulation turns the cap on.
inline constexpr int kCap = 8;

// Checks that all objects and their HPAs together add at most kCap replicas and Jobs in any minute.
class CapRules {
 public:
  struct Addition {
    int replicas = 0;
    const Term* term = nullptr;  // The term of the leader that allowed the addition.
    Time earliest;               // The addition was allowed between `earliest` and `latest`.
    Time latest;
    int64_t moment = 0;
  };

  explicit CapRules(const Views& views) : views_(views) {}

  // `capped_since` is when the leader first saw the cap.
  void added(const Addition& addition, Time capped_since, Verdict& verdict);
  // What was added before the cap was last lifted no longer counts.
  void lifted() { additions_.clear(); }

 private:
  const Views& views_;
  std::vector<Addition> additions_;
};

}  // namespace spate::faults
