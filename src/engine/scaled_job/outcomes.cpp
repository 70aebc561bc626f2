#include "engine/scaled_job/outcomes.h"

#include <algorithm>
#include <utility>

namespace spate {
namespace {

// Kubernetes' timestamps are no finer than this.
WallTime second_of(WallTime time) { return std::chrono::floor<std::chrono::seconds>(time); }

}  // namespace

void JobOutcomes::succeeded(WallTime at) {
  ++succeeded_[second_of(at)].jobs;
  succeeded_at_ = std::max(succeeded_at_, second_of(at));
}

void JobOutcomes::failed(WorkerFailure failure, bool lasts) {
  Count& count = failed_[second_of(failure.at)];
  ++count.jobs;
  count.lasting += lasts ? 1 : 0;
  list(failures_, {std::move(failure), lasts});
}

void JobOutcomes::killed(WorkerFailure failure) {
  ++killed_[second_of(failure.at)].jobs;
  list(kills_, {std::move(failure)});
}

void JobOutcomes::list(std::vector<Listed>& newest_first, Listed added) {
  const auto is_older = [&](const Listed& other) { return other.failure.at <= added.failure.at; };
  const auto place = std::ranges::find_if(newest_first, is_older);
  newest_first.insert(place, std::move(added));
  if (newest_first.size() > WorkerHealth::kMostListed) newest_first.pop_back();
}

void JobOutcomes::end_lasting() {
  overdue_ = 0;
  for (auto& [second, count] : failed_) count.lasting = 0;
  for (Listed& listed : failures_) listed.lasts = false;
}

WorkerFailure* JobOutcomes::failure_of(const std::string& job) {
  const auto found = std::ranges::find_if(failures_, [&](const Listed& each) { return each.failure.worker == job; });
  return found == failures_.end() ? nullptr : &found->failure;
}

// A success in the same second as a failure may have come before it, and so does not end it.
bool JobOutcomes::remembers(WallTime at, bool lasts, WallTime now) const {
  return now < second_of(at) + WorkerHealth::kRemembered || (lasts && second_of(at) >= succeeded_at_);
}

void JobOutcomes::expire(WallTime now) {
  if (overdue_at_ < succeeded_at_) overdue_ = 0;
  const WallTime oldest = now - WorkerHealth::kRemembered;
  for (const auto& [second, count] : failed_) {
    if (second > oldest) break;
    if (count.lasting == 0 || second < succeeded_at_) continue;
    overdue_ += count.lasting;
    overdue_at_ = std::max(overdue_at_, second);
  }
  for (CountsBySecond* counts : {&succeeded_, &failed_, &killed_})
    counts->erase(counts->begin(), counts->upper_bound(oldest));
  for (std::vector<Listed>* listed : {&failures_, &kills_})
    std::erase_if(*listed, [&](const Listed& each) { return !remembers(each.failure.at, each.lasts, now); });
}

void JobOutcomes::add_to(WorkerHealth& health) const {
  health.failing += overdue_;
  for (const auto& [second, count] : failed_) health.failing += count.jobs;
  for (const auto& [second, count] : succeeded_) health.succeeded += count.jobs;
  for (const auto& [second, count] : killed_) health.killed += count.jobs;
  for (const std::vector<Listed>* listed : {&failures_, &kills_}) {
    for (const Listed& each : *listed) health.failures.push_back(each.failure);
  }
}

WallTime JobOutcomes::next_expiry() const {
  WallTime next = WallTime::max();
  for (const CountsBySecond* counts : {&succeeded_, &failed_, &killed_}) {
    if (!counts->empty()) next = std::min<WallTime>(next, counts->begin()->first + WorkerHealth::kRemembered);
  }
  return next;
}

}  // namespace spate
