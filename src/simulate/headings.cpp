#include "simulate/headings.h"

#include <algorithm>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/text.h"
#include "base/time.h"

namespace spate::simulate {
namespace {

using Words = std::span<const std::string>;
using Kind = ItemsHeading::Kind;

constexpr std::string_view kTime = "time timestamp date datetime t ts at epoch month months year years";
constexpr std::string_view kPlainTime = "time timestamp stamp t ts at offset elapsed unix unixtime epoch utc";
constexpr std::string_view kCounts = "items arrivals count messages jobs requests events tasks";
constexpr std::string_view kMeasures =
    "duration latency runtime delay wait response processing age size bytes kb mb gb percent pct ratio id status code "
    "port price cost cpu memory replicas pods workers consumers";
constexpr std::string_view kQueueLengths =
    "length len llen depth backlog lag waiting pending queued visible ready unacked unacknowledged flight inflight";
constexpr std::string_view kTotals = "total cumulative cum cumsum counter running";
constexpr std::string_view kUnclearRates =
    "per throughput speed frequency freq avg average mean monthly yearly month year";

constexpr std::pair<std::string_view, double> kRateWords[] = {
    {"rps qps tps hz", 1}, {"rpm qpm tpm", 60}, {"rph qph hourly", 3600}, {"daily", 86'400}, {"weekly", 604'800}};

bool has_any(Words words, std::string_view wanted) {
  const auto candidates = split(wanted, ' ');
  return std::ranges::find_first_of(words, candidates) != words.end();
}

std::vector<TimeUnit> units_in(Words words) {
  std::vector<TimeUnit> units;
  for (const TimeUnit& unit : kTimeUnits) {
    if (has_any(words, unit.headings)) units.push_back(unit);
  }
  return units;
}

bool has_number(Words words) {
  return std::ranges::any_of(words, [](const std::string& word) { return parse_number(word).has_value(); });
}

enum class Letter { none, digit, upper, lower };

Letter letter_of(char c) {
  if (c >= '0' && c <= '9') return Letter::digit;
  if (c >= 'A' && c <= 'Z') return Letter::upper;
  return (c >= 'a' && c <= 'z') || (c & 0x80) != 0 ? Letter::lower : Letter::none;
}

// "Items/5min", "ItemsPer5Min" and "items_per_5_min" all give items, per, 5 and min.
std::vector<std::string> words_of(std::string_view heading) {
  std::string text = replace_all(replace_all(std::string(heading), "/", " per "), "%", " percent ");
  // The (s) of "item(s)" is a plural.
  if (const size_t at = text.find("(s)"); at != std::string::npos && at > 0 && text[at - 1] != ' ') text.erase(at, 3);
  std::string spaced;
  Letter last = Letter::none;
  for (const char c : text) {
    const Letter letter = c == '.' && last == Letter::digit ? last : letter_of(c);
    if (letter != last && (last != Letter::upper || letter != Letter::lower)) spaced += ' ';
    if (letter != Letter::none) spaced += c;
    last = letter;
  }
  spaced = to_lower(spaced);
  for (const std::string unit : {"sec", "min", "hour", "day"})
    spaced = replace_all(std::move(spaced), "per" + unit, " per " + unit);
  return split(spaced, ' ');
}

// The seconds in the words that follow "per", as in "hour" or "5 min".
std::optional<double> period_in(Words words) {
  const auto count = words.empty() ? std::nullopt : parse_number(words.front());
  if (count) words = words.subspan(1);
  if (words.empty() || has_any(words, "per") || count.value_or(1) <= 0) return std::nullopt;
  if (count && words.front() == "m") return *count * 60;
  const auto units = units_in(words.first(1));
  return units.empty() ? std::nullopt : std::optional(count.value_or(1) * units.front().seconds);
}

// Reads a heading that is a PromQL query, as Grafana exports it. rate() is per second, and increase() is per window.
std::optional<ItemsHeading> read_query(std::string_view heading) {
  const size_t open = heading.rfind('[');
  const size_t close = heading.rfind(']');
  const bool increase = heading.contains("increase(");
  if ((!increase && !heading.contains("rate(")) || close == std::string_view::npos || open > close) return std::nullopt;
  const auto window = increase ? parse_duration(heading.substr(open + 1, close - open - 1)) : 1s;
  const bool scaled = heading.substr(0, heading.find('{')).find_first_of("*/") != std::string_view::npos ||
                      heading.find_first_of("*/", close) != std::string_view::npos;
  if (scaled || !(window > 0s)) return ItemsHeading{Kind::unclear_rate};
  return ItemsHeading{Kind::rate, to_seconds(*window)};
}

std::optional<ItemsHeading> read_rate(Words words) {
  if (const auto per = std::ranges::find(words, "per"); per != words.end()) {
    const Words after(per + 1, words.end());
    if (after.size() == 1 && has_any(after, "row step interval bucket period")) return ItemsHeading{Kind::count};
    const auto period = period_in(after);
    return period ? ItemsHeading{Kind::rate, *period} : ItemsHeading{Kind::unclear_rate};
  }
  for (const auto& [names, period] : kRateWords) {
    if (has_any(words, names)) return ItemsHeading{Kind::rate, period};
  }
  if (!has_any(words, "rate irate")) return std::nullopt;
  // The 5 min of "rate_5min" may be what the rate is per, or the window over which it is measured.
  const auto units = units_in(words);
  if (has_number(words) || units.size() > 1 || has_any(words, "m monthly month year"))
    return ItemsHeading{Kind::unclear_rate};
  return ItemsHeading{Kind::rate, units.empty() ? 1 : units.front().seconds};
}

}  // namespace

TimeHeading read_time_heading(std::string_view heading) {
  const auto all = words_of(heading);
  // "minute of day" counts minutes.
  const Words words(all.begin(), std::ranges::find(all, "of"));
  const auto units = units_in(words);
  TimeHeading result{
      .names_time = (has_any(words, kTime) || !units.empty()) && !read_rate(words) && !has_any(words, kCounts) &&
                    !has_any(words, kMeasures),
      .names_date = has_any(words, "date datetime day"),
      .plain = std::ranges::all_of(all, [](const std::string& word) { return has_any({&word, 1}, kPlainTime); })};
  if (units.size() == 1 && result.names_time && !has_number(words)) result.unit = units.front();
  return result;
}

ItemsHeading read_items_heading(std::string_view heading) {
  if (const auto query = read_query(heading)) return *query;
  const auto words = words_of(heading);
  if (has_any(words, kMeasures)) return {Kind::measure};
  if (has_any(words, kQueueLengths) || (words.size() == 1 && words.front() == "queue")) return {Kind::queue_length};
  if (const auto rate = read_rate(words)) return *rate;
  const bool counts = has_any(words, kCounts);
  const bool has_unit = !units_in(words).empty() || (has_number(words) && has_any(words, "m"));
  if (has_any(words, kUnclearRates) || (counts && has_unit)) return {Kind::unclear_rate};
  if (has_unit || (has_any(words, kTime) && !counts)) return {Kind::measure};
  if (has_any(words, kTotals)) return {Kind::total};
  return {counts ? Kind::count : Kind::plain};
}

}  // namespace spate::simulate
