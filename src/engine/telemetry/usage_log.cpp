#include "engine/telemetry/usage_log.h"

#include <algorithm>
#include <cmath>
#include <cstddef>

namespace spate {
namespace {

constexpr Duration kShortestPeriod = 1s;
// With no items, a period may grow this long. The oldest period is cut in proportion, so this bounds that error.
constexpr Duration kLongestUnevenPeriod = 1h;
// Makes long periods a little less likely to be joined than short ones, if their rates are equally similar.
constexpr double kCostOfSecond = 1e-4;

}  // namespace

Usage& Usage::operator+=(const Usage& other) {
  items += other.items;
  replica_seconds += other.replica_seconds;
  watched_seconds += other.watched_seconds;
  busy_seconds += other.busy_seconds;
  waited_seconds += other.waited_seconds;
  longest_wait = std::max(longest_wait, other.longest_wait);
  return *this;
}

Usage Usage::part(double share) const {
  const auto of = [share](float whole) { return static_cast<float>(whole * share); };
  return {of(items), of(replica_seconds), of(watched_seconds), of(busy_seconds), of(waited_seconds), longest_wait};
}

UsageLog::UsageLog(UsageTotals& totals, Time start) : totals_(totals), end_(start) { ++totals_.logs; }

UsageLog::~UsageLog() {
  --totals_.logs;
  totals_.periods -= periods_.size();
}

void UsageLog::append(Time end, const Usage& usage) {
  totals_.periods -= periods_.size();
  if (extends_last(end, usage)) {
    periods_.back().usage += usage;
  } else {
    periods_.push_back({end_, usage});
  }
  end_ = std::max(end, end_);
  size_t expired = 0;
  while (end_of(expired) < end_ - kKept) ++expired;
  periods_.erase(periods_.begin(), periods_.begin() + static_cast<ptrdiff_t>(expired));
  if (is_full()) join_most_similar();
  totals_.periods += periods_.size();
}

void UsageLog::spread_items(Time since, double items) {
  if (items <= 0 || since >= end_) return;
  auto first = static_cast<size_t>(std::ranges::lower_bound(periods_, since, {}, &Period::start) - periods_.begin());
  if (first > 0 && end_of(first - 1) > since) {
    const Period later{since, usage_since(first - 1, since)};
    Period& earlier = periods_[first - 1];
    earlier.usage = earlier.usage.part(to_seconds(since - earlier.start) / seconds_of(first - 1));
    periods_.insert(periods_.begin() + static_cast<ptrdiff_t>(first), later);
    ++totals_.periods;
  }
  for (; first < periods_.size(); ++first)
    periods_[first].usage.items += static_cast<float>(items * seconds_of(first) / to_seconds(end_ - since));
}

bool UsageLog::extends_last(Time end, const Usage& usage) const {
  if (periods_.empty()) return false;
  const Period& last = periods_.back();
  if (end - last.start <= kShortestPeriod) return true;
  if (last.usage.items > 0 || usage.items > 0) return false;
  if (end - last.start <= kLongestUnevenPeriod) return true;
  // An object that rests at its minimum takes one period a day. A longer one would lose the floats' precision.
  const double expected = last.usage.replica_seconds * to_seconds(end - end_) / to_seconds(end_ - last.start);
  return last.usage.longest_wait == 0 && usage.longest_wait == 0 && end - last.start <= kKept &&
         std::abs(usage.replica_seconds - expected) <= expected / 1000;
}

bool UsageLog::is_full() const {
  const size_t share = std::max(kSharedPeriods / totals_.logs, kFewestPeriods);
  const bool is_scarce = totals_.periods + periods_.size() > kSharedPeriods;
  return periods_.size() > (is_scarce ? std::min(share, kMostPeriods) : kMostPeriods);
}

// The number of items that would seem to have come on the wrong side of the border between the two periods.
double UsageLog::cost_of_joining(size_t first) const {
  const double seconds = seconds_of(first) + seconds_of(first + 1);
  const double items = periods_[first].usage.items + periods_[first + 1].usage.items;
  const double moved = seconds > 0 ? periods_[first].usage.items - items * seconds_of(first) / seconds : 0;
  return std::abs(moved) + kCostOfSecond * seconds;
}

// Joins up to a quarter of the pairs at once, so that the work is seldom done.
void UsageLog::join_most_similar() {
  std::vector<double> costs(periods_.size() - 1);
  for (size_t i = 0; i < costs.size(); ++i) costs[i] = cost_of_joining(i);
  std::vector<double> ranked = costs;
  const auto limit = ranked.begin() + std::ssize(ranked) / 4;
  std::ranges::nth_element(ranked, limit);
  std::vector<Period> joined;
  joined.reserve(periods_.size());
  for (size_t i = 0; i < periods_.size(); ++i) {
    joined.push_back(periods_[i]);
    if (i < costs.size() && costs[i] <= *limit) joined.back().usage += periods_[++i].usage;
  }
  periods_ = std::move(joined);
}

Usage UsageLog::usage_since(size_t index, Time since) const {
  const Period& period = periods_[index];
  return period.start >= since ? period.usage
                               : period.usage.part(to_seconds(end_of(index) - since) / seconds_of(index));
}

std::vector<UsageLog::Period> UsageLog::periods(Time since) const {
  std::vector<Period> found;
  for (size_t i = 0; i < periods_.size(); ++i) {
    if (end_of(i) > since) found.push_back({std::max(periods_[i].start, since), usage_since(i, since)});
  }
  return found;
}

Usage UsageLog::sum(Time since) const {
  Usage total;
  for (size_t i = 0; i < periods_.size(); ++i) {
    if (end_of(i) > since) total += usage_since(i, since);
  }
  return total;
}

}  // namespace spate
