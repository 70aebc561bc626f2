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

std::vector<Traffic::Row> rises_of(const Series& series) {
  std::vector<Traffic::Row> rows;
  for (const WallTime time : all_times(series)) rows.push_back({time});
  for (const auto& [labels, samples] : series) {
    for (auto before = samples.begin(); before != samples.end() && std::next(before) != samples.end(); ++before) {
      const auto& [end, value] = *std::next(before);
      const double rise = value >= before->second ? value - before->second : value;
      const double per_second = rise / to_seconds(end - before->first);
      for (auto row = std::ranges::lower_bound(rows, before->first, {}, &Traffic::Row::at); rise > 0 && row->at < end;
           ++row)
        row->items += per_second * to_seconds(std::next(row)->at - row->at);
    }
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
