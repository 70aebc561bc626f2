#include "cli/record/counter_series.h"

#include <algorithm>
#include <iterator>
#include <set>

#include "base/text.h"

namespace spate {
namespace {

constexpr double kMostItems = 1e15;
// At a change of leader, the old and the new may both be scraped once or twice.
constexpr int kMostTurnsAtHandover = 2;

std::set<WallTime> all_times(const Series& series) {
  std::set<WallTime> times;
  for (const auto& [labels, samples] : series) {
    for (const auto& [time, value] : samples) times.insert(time);
  }
  return times;
}

// A series can pause and resume, as when a replica loses the Lease and wins it back, so its first and last samples do
// not tell. This finds the longest run in which the samples of the two take turns.
int most_turns(const std::map<WallTime, double>& a, const std::map<WallTime, double>& b) {
  int most = 0;
  int run = 0;
  for (auto before = a.begin(); before != a.end() && std::next(before) != a.end(); ++before) {
    const WallTime end = std::next(before)->first;
    const auto between = b.lower_bound(before->first);
    run = between != b.end() && between->first < end ? run + 1 : 0;
    most = std::max(most, run);
  }
  return most;
}

}  // namespace

Result<> add_series(JsonView reply, Series& series) {
  if (reply["data"]["resultType"].text() != "matrix") return fail("the reply is not a range of samples");
  for (const JsonView result : reply["data"]["result"].items()) {
    Labels labels;
    for (const auto& [name, value] : result["metric"].members()) labels.emplace(name, value.text());
    for (const JsonView sample : result["values"].items()) {
      const auto seconds = sample.at(0).number();
      const auto value = parse_number(sample.at(1).text());
      if (!seconds || !(value >= 0) || value > kMostItems) continue;
      series[labels][std::chrono::round<std::chrono::milliseconds>(from_unix_seconds(*seconds))] = *value;
    }
  }
  return {};
}

// Each series has its own scrape times, so an interval may span thousands of rows. Only its two ends are looked at.
std::vector<Traffic::Row> rises_of(const Series& series) {
  struct Change {
    double per_second = 0;
    int intervals = 0;
  };
  std::map<WallTime, Change> changes;
  for (const auto& [labels, samples] : series) {
    for (auto sample = samples.begin(); sample != samples.end(); ++sample) {
      Change& at_start = changes[sample->first];
      if (std::next(sample) == samples.end()) break;
      const auto& [end, value] = *std::next(sample);
      const double rise = value >= sample->second ? value - sample->second : value;
      if (rise == 0) continue;
      const double per_second = rise / to_seconds(end - sample->first);
      at_start = {at_start.per_second + per_second, at_start.intervals + 1};
      Change& at_end = changes[end];
      at_end = {at_end.per_second - per_second, at_end.intervals - 1};
    }
  }
  std::vector<Traffic::Row> rows;
  Change sum;
  for (const auto& [time, change] : changes) {
    if (!rows.empty()) rows.back().items = sum.per_second * to_seconds(time - rows.back().at);
    rows.push_back({time});
    sum.intervals += change.intervals;
    // Rounding errors must not leave items in a quiet time.
    sum.per_second = sum.intervals > 0 ? std::max(sum.per_second + change.per_second, 0.0) : 0;
  }
  return rows;
}

Duration longest_gap(const Series& series) {
  Duration longest{};
  const std::set<WallTime> times = all_times(series);
  for (auto time = times.begin(); time != times.end() && std::next(time) != times.end(); ++time)
    longest = std::max<Duration>(longest, *std::next(time) - *time);
  return longest;
}

std::vector<std::string> labels_of_overlap(const Series& series) {
  for (auto a = series.begin(); a != series.end(); ++a) {
    for (auto b = std::next(a); b != series.end(); ++b) {
      if (std::max(most_turns(a->second, b->second), most_turns(b->second, a->second)) <= kMostTurnsAtHandover)
        continue;
      Labels differing;
      std::ranges::set_symmetric_difference(a->first, b->first, std::inserter(differing, differing.end()));
      std::vector<std::string> names;
      for (const auto& [name, value] : differing) names.push_back(name);
      return names;
    }
  }
  return {};
}

}  // namespace spate
