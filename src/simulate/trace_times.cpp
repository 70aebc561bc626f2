#include "simulate/trace_times.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/text.h"
#include "simulate/headings.h"

namespace spate::simulate {
namespace {

using Origin = TraceTimes::Origin;

// No trace starts decades after its own time 0, so a first time this large is a Unix time.
constexpr double kYear2001 = 1e9;
constexpr double kYear2100 = 4.1e9;

constexpr std::string_view kSpreadsheet = "spreadsheet";
constexpr std::pair<std::string_view, DateOrder> kOrders[] = {
    {"ymd", DateOrder::ymd}, {"dmy", DateOrder::dmy}, {"mdy", DateOrder::mdy}};

std::optional<TimeUnit> find_unit(std::string_view name) {
  const auto* const found = std::ranges::find(kTimeUnits, name, &TimeUnit::name);
  return found == std::end(kTimeUnits) ? std::nullopt : std::optional(*found);
}

// Whether all cells are dates with no separators, such as 20270104 or 202701040930.
bool are_compact_dates(const Sheet& sheet, size_t column) {
  return std::ranges::all_of(sheet.rows, [&](const Row& row) {
    if (!parse_integer(row.cell(column))) return false;
    const auto cell = parse_time_cell(row.cell(column), {.order = DateOrder::ymd});
    return cell && cell->kind == TimeCell::Kind::date;
  });
}

Result<DateOrder> choose_order(const Sheet& sheet, const TraceColumns& columns, std::string_view format) {
  for (const auto& [name, order] : kOrders) {
    if (format == name) return order;
  }
  const TraceColumn& time = columns.time;
  if (!format.empty() || columns.time_of_day_follows || !are_compact_dates(sheet, time.index))
    return time.notation.order;
  const TimeHeading heading = read_time_heading(time.heading);
  if (heading.names_date) return DateOrder::ymd;
  if (heading.unit && heading.unit->seconds <= 1) return DateOrder::unknown;
  return fail("{}: {} in {} may be a date or a number; pass --time-format ymd, or a unit such as s",
              sheet.rows.front().line, quote(sheet.rows.front().cell(time.index)), time.name());
}

struct Cells {
  TimeCell::Kind kind = TimeCell::Kind::number;
  std::vector<double> values;
};

Result<Cells> read_cells(const Sheet& sheet, const TraceColumns& columns, const Notation& notation) {
  const TraceColumn& time = columns.time;
  Cells cells;
  for (const Row& row : sheet.rows) {
    std::string text(row.cell(time.index));
    if (columns.time_of_day_follows) text.append(" ").append(row.cell(time.index + 1));
    const auto cell = parse_time_cell(text, notation);
    if (!cell) return fail("{}: in {}, {}", row.line, time.name(), cell.error().message);
    if (cells.values.empty()) cells.kind = cell->kind;
    if (cell->kind != cells.kind)
      return fail("{}: the time is written in another form than on line {}", row.line, sheet.rows.front().line);
    // A spreadsheet saves a long number in a narrow column as 1.8E+12.
    if (cell->value >= kYear2001 && text.contains("E+") && text.size() < 15)
      return fail("{}: in {}, {} has lost its last digits; save it as a whole number", row.line, time.name(),
                  quote(text));
    cells.values.push_back(cell->value);
  }
  return cells;
}

// The unit of a column of numbers from `least` to `most`.
Result<TimeUnit> choose_unit(const TraceColumn& time, double least, double most) {
  // A spreadsheet stores a date as the days since 1900, and exports that number if the cell has lost its date format.
  constexpr double kSpreadsheet2010 = 40179;
  constexpr double kSpreadsheet2050 = 54789;
  const TimeHeading heading = read_time_heading(time.heading);
  if (heading.unit) return *heading.unit;
  // The years 2001 to 2099 are different numbers in each of these units.
  for (const TimeUnit& unit : kTimeUnits) {
    if (unit.seconds <= 1 && least * unit.seconds >= kYear2001 && least * unit.seconds <= kYear2100) return unit;
  }
  if (least >= kSpreadsheet2010 && most <= kSpreadsheet2050) {
    return fail("{} may hold a spreadsheet's dates; pass --time-format {}, or a unit such as s", time.name(),
                kSpreadsheet);
  }
  if (heading.plain) return *find_unit("s");
  return fail("the unit of {} is unknown; pass --time-format with ms, s, min, h, day or week", time.name());
}

TraceTimes from_spreadsheet_dates(std::vector<double> days) {
  constexpr double kSpreadsheet1970 = 25569;
  for (double& value : days) value = std::round((value - kSpreadsheet1970) * 86'400'000) / 1000;
  return {Origin::unix_epoch, std::move(days), "a spreadsheet's dates"};
}

Result<TraceTimes> from_numbers(std::vector<double> numbers, const TraceColumn& time, std::string_view format) {
  if (format == kSpreadsheet) return from_spreadsheet_dates(std::move(numbers));
  if (!format.empty() && !find_unit(format))
    return fail("{} holds numbers that are no dates, so --time-format {} does not fit", time.name(), format);
  const auto [least, most] = std::ranges::minmax(numbers);
  TRY(const TimeUnit unit, format.empty() ? choose_unit(time, least, most) : Result<TimeUnit>(*find_unit(format)));
  for (double& value : numbers) value *= unit.seconds;
  if (least * unit.seconds < kYear2001) return TraceTimes{Origin::zero, std::move(numbers), std::string(unit.plural)};
  return TraceTimes{Origin::unix_epoch, std::move(numbers), fmt::format("Unix time in {}", unit.plural)};
}

}  // namespace

std::vector<std::string> time_formats() {
  std::vector<std::string> names;
  for (const TimeUnit& unit : kTimeUnits) names.emplace_back(unit.name);
  for (const auto& [name, order] : kOrders) names.emplace_back(name);
  names.emplace_back(kSpreadsheet);
  return names;
}

Result<TraceTimes> read_times(const Sheet& sheet, const TraceColumns& columns, std::string_view format) {
  Notation notation = columns.time.notation;
  TRY(notation.order, choose_order(sheet, columns, format));
  TRY(Cells cells, read_cells(sheet, columns, notation));
  if (cells.kind == TimeCell::Kind::date) return TraceTimes{Origin::unix_epoch, std::move(cells.values), "dates"};
  if (cells.kind == TimeCell::Kind::time_of_day)
    return TraceTimes{Origin::midnight, std::move(cells.values), "times of day"};
  const int line = sheet.rows.front().line;
  auto times = from_numbers(std::move(cells.values), columns.time, format);
  if (!times) return fail("{}: {}", line, times.error().message);
  if (std::abs(std::ranges::min(times->seconds)) > kYear2100) {
    return fail("{}: as {}, {} is out of range; pass --time-format with the right unit", line, times->form,
                columns.time.name());
  }
  return times;
}

}  // namespace spate::simulate
