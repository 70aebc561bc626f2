// Turns a CSV trace of a queue's traffic into a Load. It reads what the file makes certain, and otherwise fails with
// the column and the flag that settles the question.

#include <algorithm>
#include <cstdint>
#include <functional>
#include <iterator>
#include <utility>

#include "base/text.h"
#include "simulate/headings.h"
#include "simulate/load.h"
#include "simulate/trace_times.h"

namespace spate::simulate {
namespace {

// What the numbers in the column of items are.
struct Values {
  enum class Kind { count, rate, total, rows };

  Kind kind = Kind::count;
  double period = 0;  // The seconds that a rate is per.
};

constexpr std::pair<std::string_view, Values> kValues[] = {
    {"count", {Values::Kind::count}},
    {"per-second", {Values::Kind::rate, 1}},
    {"per-minute", {Values::Kind::rate, 60}},
    {"per-hour", {Values::Kind::rate, 3600}},
    {"per-day", {Values::Kind::rate, 86'400}},
    {"total", {Values::Kind::total}},
    {"rows", {Values::Kind::rows}},
};

struct Entry {
  int line = 0;
  double seconds = 0;
  double value = 1;
};

Result<double> read_value(const Row& row, const TraceColumn& items) {
  const std::string_view cell = row.cell(items.index);
  if (cell.empty()) return fail("the number of items is missing; write 0 for none");
  TRY(const double value, parse_amount(cell, items.notation));
  if (value < 0) return fail("the number of items is negative; give those that arrive, not a queue's change");
  return value;
}

// Returns the rows in order of time.
Result<std::vector<Entry>> read_entries(const Sheet& sheet, const TraceColumns& columns, const TraceTimes& times) {
  std::vector<Entry> entries;
  for (size_t i = 0; i < sheet.rows.size(); ++i) {
    const Row& row = sheet.rows[i];
    const Result<double> value = columns.items ? read_value(row, *columns.items) : 1;
    if (!value) return fail("{}: in {}, {}", row.line, columns.items->name(), value.error().message);
    entries.push_back({row.line, times.seconds[i], *value});
  }
  const auto back = std::ranges::is_sorted_until(entries, {}, &Entry::seconds);
  const bool newest_first = entries.size() > 2 && std::ranges::is_sorted(entries, std::greater(), &Entry::seconds);
  if (back != entries.end() && times.origin == TraceTimes::Origin::midnight && !newest_first)
    return fail("{}: the time goes back; sort the rows or, if they pass midnight, add dates", back->line);
  std::ranges::sort(entries, {}, [](const Entry& entry) { return std::pair(entry.seconds, entry.line); });
  return entries;
}

struct Changes {
  int rises = 0;
  int falls = 0;
};

Changes count_changes(const std::vector<Entry>& entries) {
  Changes changes;
  for (size_t i = 1; i < entries.size(); ++i) {
    if (entries[i].value > entries[i - 1].value) ++changes.rises;
    if (entries[i].value < entries[i - 1].value) ++changes.falls;
  }
  return changes;
}

Result<Values> values_by_heading(const TraceColumn& items, const std::vector<Entry>& entries) {
  using Kind = ItemsHeading::Kind;
  const ItemsHeading heading = read_items_heading(items.heading);
  switch (heading.kind) {
    case Kind::plain:
    case Kind::count: break;
    case Kind::rate: return Values{Values::Kind::rate, heading.period};
    case Kind::unclear_rate:
      return fail(
          "{} may be a rate, and its period is unknown; pass --values per-second, per-minute, per-hour, "
          "per-day or count",
          items.name());
    case Kind::total:
      // A running total falls only when its counter restarts.
      if (const auto [rises, falls] = count_changes(entries); falls > 1 && 2 * falls > rises) break;
      return fail("{} may be a running total; pass --values total, or --values count for each row's own items",
                  items.name());
    case Kind::queue_length:
      return fail(
          "{} seems to be a queue's length, which does not tell how many items arrived; get a trace with "
          "`spate record`, or pass --values count if these are arrivals",
          items.name());
    case Kind::measure:
      return fail("{} does not seem to count items; pass --values rows if each row is one item, or --values count",
                  items.name());
  }
  return Values{};
}

Result<Values> choose_values(const Sheet& sheet, const TraceColumns& columns, const std::vector<Entry>& entries,
                             std::string_view wanted) {
  if (!columns.items) return Values{Values::Kind::rows};
  for (const auto& [name, values] : kValues) {
    if (name == wanted) return values;
  }
  auto values = values_by_heading(*columns.items, entries);
  if (!values) return fail("{}: {}", sheet.header.line, values.error().message);
  return values;
}

// Rows with the same time are added up, as those of several queues must be. This refuses the cases where that would be
// wrong.
Result<> check_equal_times(const Sheet& sheet, const std::vector<Entry>& entries, Values values, bool at_once) {
  const bool recorded = std::ranges::any_of(
      sheet.comments, [](const Comment& comment) { return comment.text.starts_with("Traffic of Scaled"); });
  for (size_t i = 1; i < entries.size(); ++i) {
    const Entry& before = entries[i - 1];
    const Entry& entry = entries[i];
    if (entry.seconds != before.seconds) continue;
    if (values.kind == Values::Kind::total)
      return fail("{}: the time is that of line {}, and a running total needs one row for each", entry.line,
                  before.line);
    // Adding up a burst and the quiet row after it would spread the burst over the quiet time.
    const bool ends_burst =
        sheet.header.cells.size() == 2 && entry.line == before.line + 1 && entry.value == 0 && before.value > 0;
    if ((recorded || ends_burst) && !at_once) {
      return fail(
          "{}: the time is that of line {}; if a spreadsheet has cut the times short, use the original file, "
          "or pass --at-once",
          entry.line, before.line);
    }
  }
  return {};
}

// Returns a batch for each time, which holds the column's own number and has no span yet.
Result<std::vector<Batch>> to_batches(const std::vector<Entry>& entries, const TraceTimes& times) {
  std::vector<Batch> batches;
  for (const Entry& entry : entries) {
    const double seconds = entry.seconds - entries.front().seconds;
    if (seconds > to_seconds(Load::kLongest)) {
      return fail("{}: the time is more than a year after that on line {}, if the times are {}", entry.line,
                  entries.front().line, times.form);
    }
    const Duration at = std::chrono::round<std::chrono::microseconds>(from_seconds(seconds));
    if (batches.empty() || batches.back().at != at) batches.push_back({at});
    batches.back().items += entry.value;
  }
  return batches;
}

// Makes each batch last until the next begins, and turns its number into items. A last batch with no items marks the
// end. Any other is as long as the batch before.
void to_items(std::vector<Batch>& batches, Values values) {
  for (size_t i = 0; i + 1 < batches.size(); ++i) {
    Batch& batch = batches[i];
    Batch& next = batches[i + 1];
    batch.span = next.span = next.at - batch.at;
    // A total that falls has started again from zero.
    if (values.kind == Values::Kind::total) batch.items = next.items - (next.items < batch.items ? 0 : batch.items);
  }
  if (values.kind == Values::Kind::total) batches.back().items = 0;
  if (batches.back().items == 0) batches.back().span = 0s;
  if (values.kind != Values::Kind::rate) return;
  for (Batch& batch : batches) batch.items *= to_seconds(batch.span) / values.period;
}

std::string describe_values(Values values) {
  if (values.kind == Values::Kind::total) return "a running total";
  if (values.kind != Values::Kind::rate) return "counts";
  const auto* const unit = std::ranges::find(kTimeUnits, values.period, &TimeUnit::seconds);
  if (unit == std::end(kTimeUnits)) return fmt::format("a rate per {} s", format_number(values.period));
  return fmt::format("a rate per {}", unit->plural.substr(0, unit->plural.size() - 1));
}

std::string describe_steps(const std::vector<Batch>& batches) {
  Duration shortest = Duration::max();
  Duration longest{};
  for (size_t i = 1; i < batches.size(); ++i) {
    shortest = std::min(shortest, batches[i].at - batches[i - 1].at);
    longest = std::max(longest, batches[i].at - batches[i - 1].at);
  }
  if (describe(shortest) == describe(longest)) return describe(longest);
  return fmt::format("{} to {}", describe(shortest), describe(longest));
}

// Says how the trace was read, so that a wrong reading shows.
std::string describe_reading(const Load& load, const TraceColumns& columns, const TraceTimes& times, Values values) {
  const std::string items = columns.items
                                ? fmt::format("items from {} as {}", columns.items->name(), describe_values(values))
                                : "each row is one item";
  std::string text = fmt::format("Times are read from {} as {}, and {}.", columns.time.name(), times.form, items);
  const bool dated = times.origin == TraceTimes::Origin::unix_epoch;
  if (columns.items && load.batches.size() > 1)
    text += fmt::format(" The rows are {} apart.", describe_steps(load.batches));
  if (dated) text += format_utc(load.start, " The first is at %Y-%m-%d %H:%M UTC.");
  return text;
}

// Points out what in the numbers speaks against the reading, where the heading leaves room for doubt.
void add_doubts(Load& load, const TraceColumn& items, const std::vector<Entry>& entries, Values values,
                const TraceOptions& options) {
  constexpr int kLongRun = 5;
  const auto [rises, falls] = count_changes(entries);
  if (values.kind == Values::Kind::total && falls > 0)
    load.reading.push_back(fmt::format("Each fall of the total, {} in all, is taken for a restart from zero.", falls));
  if (load.batches.size() < entries.size()) load.reading.emplace_back("Rows with the same time are added up.");
  if (!options.values.empty() || values.kind != Values::Kind::count) return;
  if (rises >= kLongRun && falls == 0) {
    load.reading.push_back(
        fmt::format("The numbers in {} never fall. If they are a running total, pass --values total.", items.name()));
  }
  int64_t uneven = 0;
  for (size_t i = 1; i < load.batches.size(); ++i) uneven += load.batches[i].span != load.batches[i - 1].span ? 1 : 0;
  if (read_items_heading(items.heading).kind == ItemsHeading::Kind::plain && 2 * uneven >= std::ssize(load.batches) &&
      std::ssize(load.batches) >= kLongRun)
    load.reading.emplace_back("The steps are uneven, as in a log. If each row is one item, pass --values rows.");
}

// A bare number is refused, because its unit would be a guess.
std::optional<Duration> parse_recorded_time(std::string_view text) {
  const auto time = parse_number(text) ? std::nullopt : parse_duration(text);
  return time <= Load::kLongest ? time : std::nullopt;
}

// Reads the comments that `spate record` writes. Anyone may write comments, so a wrong one is no error.
void read_comments(Load& load, const std::vector<Comment>& comments) {
  constexpr int64_t kMostConcurrency = 1000;
  Load::Recorded& recorded = load.recorded;
  for (const auto& [line, text] : comments) {
    const size_t colon = text.find(':');
    if (colon == std::string::npos) continue;
    const std::string key = text.substr(0, colon);
    const std::string_view value = trim(std::string_view(text).substr(colon + 1));
    std::string_view expected;
    if (key == "note") {
      recorded.notes.push_back(printable(value, 1000));
    } else if (key == "item-time" || key == "start-time") {
      auto& time = key == "item-time" ? recorded.item_time : recorded.start_time;
      time = parse_recorded_time(value);
      if (!time) expected = "a time such as 412ms";
    } else if (key == "concurrency") {
      const int64_t count = parse_integer(value).value_or(0);
      if (count >= 1 && count <= kMostConcurrency) recorded.concurrency = static_cast<int>(count);
      if (recorded.concurrency != count) expected = "a number from 1 to 1000";
    }
    if (!expected.empty())
      load.reading.push_back(fmt::format("The {} on line {} is ignored, as it is not {}.", key, line, expected));
  }
}

Result<> check_total(const Load& load, const Sheet& sheet, const TraceColumns& columns) {
  const int line = sheet.rows.back().line;
  if (load.items() == 0 && columns.items) {
    return fail("{}: no item arrives, as {} adds up to 0; use a trace of a time with traffic", line,
                columns.items->name());
  }
  if (load.items() <= Load::kMostItems) return {};
  return fail(
      "{}: the trace has {} items, and the limit is {:.0f}; divide the items and the trigger's target alike. {}", line,
      format_number(load.items()), Load::kMostItems, join(load.reading, " "));
}

}  // namespace

std::vector<std::string> value_kinds() {
  std::vector<std::string> names;
  for (const auto& [name, values] : kValues) names.emplace_back(name);
  return names;
}

Result<Load> parse_trace(std::string_view text, const TraceOptions& options) {
  TRY(Sheet sheet, read_sheet(text));
  TRY(const TraceColumns columns, find_columns(sheet, options));
  TRY(const TraceTimes times, read_times(sheet, columns, options.time_format));
  TRY(const auto entries, read_entries(sheet, columns, times));
  TRY(const Values values, choose_values(sheet, columns, entries, options.values));
  TRY_VOID(check_equal_times(sheet, entries, values, options.at_once));

  const WallTime origin = times.origin == TraceTimes::Origin::unix_epoch ? WallTime() : Load::kDefaultStart;
  Load load{.start = origin + std::chrono::round<std::chrono::microseconds>(from_seconds(entries.front().seconds))};
  TRY(load.batches, to_batches(entries, times));
  if (load.batches.size() == 1 && (values.kind == Values::Kind::rate || values.kind == Values::Kind::total)) {
    return fail("{}: {} is read as {}, which needs rows at two times or more", entries.front().line,
                columns.items->name(), describe_values(values));
  }
  load.reading = {describe_reading(load, columns, times, values)};
  if (columns.items) {
    to_items(load.batches, values);
    add_doubts(load, *columns.items, entries, values, options);
  }
  if (options.at_once) {
    for (Batch& batch : load.batches) batch.span = 0s;
  }
  TRY_VOID(check_total(load, sheet, columns));
  read_comments(load, sheet.comments);
  return load;
}

}  // namespace spate::simulate
