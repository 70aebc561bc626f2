#include "faults/referee/cap_rules.h"

namespace spate::faults {

void CapRules::added(const Addition& addition, Time capped_since, Verdict& verdict) {
  int total = addition.replicas;
  for (const Addition& other : additions_) {
    const Duration apart = std::max(addition.latest - other.earliest, other.latest - addition.earliest);
    // A leader that takes over before it has seen the cap need not count its predecessor's additions. Nor need it count
    // those made under an earlier cap, by a leader that had yet to hear that the cap was lifted.
    const bool is_inherited = capped_since < addition.term->began && other.latest > views_.cap_seen_lifted_at() &&
                              addition.term->must_know(*other.term, other.moment);
    const bool is_known = other.term == addition.term ? other.earliest >= capped_since : is_inherited;
    if (is_known && apart < 1min - kEdge && other.latest <= addition.latest) total += other.replicas;
  }
  additions_.push_back(addition);
  verdict.require(total <= kCap, "no more is added in a minute than the brake's cap");
}

}  // namespace spate::faults
