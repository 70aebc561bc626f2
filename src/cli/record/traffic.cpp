#include "cli/record/traffic.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"

namespace spate {
namespace {

std::string duration_value(Duration duration) { return fmt::format("{:.4f}s", to_seconds(duration)); }

// A spreadsheet would begin a new cell at any of these, and might take that cell for a formula.
std::string comment(std::string_view text) {
  constexpr size_t kLongest = 500;
  std::string line = printable(text, kLongest);
  std::ranges::replace_if(line, [](char c) { return c == ',' || c == ';' || c == '"'; }, ' ');
  return fmt::format("# {}\n", line);
}

}  // namespace

void Traffic::note_basis(std::string_view basis) {
  if (basis == "Estimate") {
    notes.emplace_back(
        "The queue does not count its items so they are estimated. There may have been more and shorter ones with the "
        "same work in all.");
  }
  if (basis == "LowerBound") {
    notes.emplace_back(
        "The items are too few: this trigger does not show an item that a worker takes at once. "
        "Record a true counter with --prometheus and --counter.");
  }
}

void Traffic::cut_before(WallTime start) {
  const auto next = std::ranges::upper_bound(rows, start, {}, &Row::at);
  if (next == rows.begin()) return;
  Row& first = *(next - 1);
  first = {start,
           next == rows.end() ? 0 : first.items * to_seconds(next->at - start) / to_seconds(next->at - first.at)};
  rows.erase(rows.begin(), next - 1);
}

double Traffic::items() const {
  double total = 0;
  for (const Row& row : rows) total += row.items;
  return total;
}

std::string Traffic::to_csv() const {
  std::string text = comment(title);
  if (item_time) text += comment("item-time: " + duration_value(std::max<Duration>(*item_time, 100us)));
  if (start_time) text += comment("start-time: " + duration_value(*start_time));
  if (item_time && items_at_once > 1) text += comment(fmt::format("concurrency: {}", items_at_once));
  for (const std::string& note : notes) text += comment("note: " + note);
  text += "time,items\n";
  // Times are written in milliseconds. Rows that would share a time are added up, and so are rows with no items.
  const auto in_ms = [](const Row& row) { return std::chrono::floor<std::chrono::milliseconds>(row.at); };
  std::vector<Row> joined;
  // Items are written with three decimals. The rest goes to later rows, or many small rows would lose all their items.
  double rest = 0;
  for (const Row& exact : rows) {
    const double items = exact.items > 0 ? std::max(std::round((exact.items + rest) * 1000) / 1000, 0.0) : 0;
    rest += exact.items - items;
    const Row row{exact.at, std::abs(items)};
    const bool continues_quiet = !joined.empty() && joined.back().items == 0 && items == 0 && &exact != &rows.back();
    if (!joined.empty() && (continues_quiet || joined.back().at == in_ms(row))) {
      joined.back().items += row.items;
    } else {
      joined.push_back({in_ms(row), row.items});
    }
  }
  if (!joined.empty() && joined.back().items > 0) joined.push_back({joined.back().at + 1ms, 0});
  for (const Row& row : joined) text += fmt::format("{},{}\n", format_rfc3339(row.at, 3), format_number(row.items));
  return text;
}

}  // namespace spate
