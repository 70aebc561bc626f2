#include "simulate/trace_columns.h"

#include <algorithm>
#include <iterator>
#include <vector>

#include "base/text.h"
#include "simulate/headings.h"
#include "spec/fields/problem.h"

namespace spate::simulate {
namespace {

using Indexes = std::vector<size_t>;

std::string name_of(const Sheet& sheet, size_t index) {
  return TraceColumn{index, std::string(sheet.header.cell(index))}.name();
}

std::string names_of(const Sheet& sheet, const Indexes& indexes) {
  std::vector<std::string> names;
  for (const size_t index : indexes) names.push_back(name_of(sheet, index));
  return printable(join(names, " or "), 400);
}

int top_line(const Sheet& sheet) { return sheet.header.line > 0 ? sheet.header.line : sheet.rows.front().line; }

Indexes those_of(const Indexes& indexes, const auto& wanted) {
  Indexes kept;
  std::ranges::copy_if(indexes, std::back_inserter(kept), wanted);
  return kept;
}

// A single cell above wider rows is a title, unless it could be a heading that says how to read them.
bool has_title_for_header(const Sheet& sheet) {
  if (sheet.header.cells.size() != 1 || sheet.rows.front().cells.size() == 1) return false;
  const auto kind = read_items_heading(sheet.header.cell(0)).kind;
  return kind == ItemsHeading::Kind::plain || kind == ItemsHeading::Kind::count;
}

// Makes sure that no row has more cells than there are columns, and returns the number of columns.
Result<size_t> fit_rows(Sheet& sheet, const TraceOptions& options) {
  const bool has_header = sheet.header.line > 0;
  const bool joins = sheet.separator == ',' && !options.decimal.empty();
  size_t width = has_header ? sheet.header.cells.size() : sheet.rows.front().cells.size();
  if (joins && !has_header && options.column.empty() && options.time_column.empty()) width = std::min<size_t>(width, 2);
  for (Row& row : sheet.rows) {
    if (row.cells.size() <= width) continue;
    const std::string last = join({row.cells.begin() + static_cast<ptrdiff_t>(width - 1), row.cells.end()}, ",");
    const bool is_number = sheet.separator == ',' && last.find_first_not_of("0123456789.,") == std::string::npos;
    if (!joins || !is_number) {
      return fail("{}: the row has {} cells, and line {} has {}; {}", row.line, row.cells.size(), top_line(sheet),
                  width,
                  is_number ? fmt::format("if {} in {} is one number, pass --decimal point or --decimal comma, and "
                                          "otherwise give each column a heading",
                                          quote(last), name_of(sheet, width - 1))
                            : "give each column a heading, and put a cell that has a separator in quotes");
    }
    row.cells.resize(width);
    row.cells.back() = last;
  }
  return width;
}

// `wanted` is a heading, or a number from 1.
Result<size_t> find_named(const Sheet& sheet, const Indexes& all, std::string_view flag, const std::string& wanted) {
  const auto found = those_of(all, [&](size_t index) { return equal_ignoring_case(sheet.header.cell(index), wanted); });
  if (found.size() == 1) return found.front();
  if (found.size() > 1)
    return fail("{}: {} columns are headed {}; give {} a number", top_line(sheet), found.size(), quote(wanted), flag);
  const int64_t number = parse_integer(wanted).value_or(0);
  if (number >= 1 && number <= std::ssize(all)) return static_cast<size_t>(number - 1);
  const auto& headings = sheet.header.cells;
  return fail("{}: {} {} names no column; {}", top_line(sheet), flag, quote(wanted),
              suggest(wanted, headings,
                      headings.empty() ? fmt::format("give a number from 1 to {}", all.size())
                                       : "the headings are " + quote(join(headings, ", "))));
}

// How the first row's cell reads as a time. A date counts even if its order is not yet known.
std::optional<TimeCell::Kind> kind_of(const Sheet& sheet, size_t index) {
  for (const DateOrder order : {DateOrder::dmy, DateOrder::mdy}) {
    if (const auto cell = parse_time_cell(sheet.rows.front().cell(index), {.order = order})) return cell->kind;
  }
  return std::nullopt;
}

bool time_of_day_follows(const Sheet& sheet, size_t index) {
  const bool has_date =
      kind_of(sheet, index) == TimeCell::Kind::date || read_time_heading(sheet.header.cell(index)).names_date;
  return has_date && !sheet.rows.front().cell(index).contains(':') &&
         kind_of(sheet, index + 1) == TimeCell::Kind::time_of_day;
}

Result<size_t> find_time(const Sheet& sheet, const Indexes& unused) {
  const auto timed = those_of(unused, [&](size_t index) {
    if (index > 0 && time_of_day_follows(sheet, index - 1)) return false;
    return kind_of(sheet, index).value_or(TimeCell::Kind::number) != TimeCell::Kind::number ||
           read_time_heading(sheet.header.cell(index)).names_time;
  });
  if (timed.size() == 1) return timed.front();
  if (timed.size() > 1)
    return fail("{}: the time may be in {}; name one with --time-column", top_line(sheet), names_of(sheet, timed));
  if (!unused.empty() && read_items_heading(sheet.header.cell(unused.front())).kind == ItemsHeading::Kind::plain)
    return unused.front();
  return fail("{}: no column is known to hold the time; add one, or name it with --time-column", top_line(sheet));
}

Result<size_t> find_items(const Sheet& sheet, const Indexes& unused) {
  const auto numeric = those_of(unused, [&](size_t index) {
    return std::ranges::any_of(sheet.rows, [&](const Row& row) { return looks_like_value(row.cell(index)); });
  });
  if (numeric.empty()) {
    return fail("{}: there is no number in {}; if each row is one item, pass --values rows", top_line(sheet),
                names_of(sheet, unused));
  }
  const auto possible = those_of(numeric, [&](size_t index) {
    const auto kind = read_items_heading(sheet.header.cell(index)).kind;
    return kind != ItemsHeading::Kind::measure && kind != ItemsHeading::Kind::queue_length;
  });
  const auto exact = those_of(possible, [&](size_t index) {
    return equal_ignoring_case(sheet.header.cell(index), "items") ||
           equal_ignoring_case(sheet.header.cell(index), "arrivals");
  });
  for (const Indexes* const candidates : {&numeric, &possible, &exact}) {
    if (candidates->size() == 1) return candidates->front();
  }
  return fail("{}: the items may be in {}; name one with --column, or pass --values rows if each row is one item{}",
              top_line(sheet), names_of(sheet, possible.empty() ? numeric : possible),
              sheet.header.line == 0 && sheet.separator == ',' ? ", or --decimal if the numbers have commas" : "");
}

TraceColumn column_at(const Sheet& sheet, size_t index, const TraceOptions& options) {
  TraceColumn column{index, std::string(sheet.header.cell(index)), find_notation(sheet, index)};
  if (!options.decimal.empty()) column.notation.decimal = options.decimal == "comma" ? ',' : '.';
  return column;
}

}  // namespace

std::string TraceColumn::name() const { return heading.empty() ? fmt::format("column {}", index + 1) : quote(heading); }

Result<TraceColumns> find_columns(Sheet& sheet, const TraceOptions& options) {
  if (has_title_for_header(sheet)) sheet.header = {};
  TRY(const size_t width, fit_rows(sheet, options));
  Indexes all(width);
  for (size_t index = 0; index < width; ++index) all[index] = index;
  Indexes unused = those_of(
      all, [&](size_t index) { return !sheet.header.cell(index).empty() || !sheet.rows.front().cell(index).empty(); });

  std::optional<size_t> items;
  if (!options.column.empty()) {
    TRY(items, find_named(sheet, all, "--column", options.column));
    std::erase(unused, *items);
  }
  TRY(const size_t time, options.time_column.empty() ? find_time(sheet, unused)
                                                     : find_named(sheet, all, "--time-column", options.time_column));
  if (time == items) return fail("{}: --column and --time-column name the same column", top_line(sheet));
  TraceColumns columns{column_at(sheet, time, options), time_of_day_follows(sheet, time)};
  // A column with no heading, among columns that have one, holds row numbers.
  std::erase_if(unused, [&](size_t index) {
    return index == time || (columns.time_of_day_follows && index == time + 1) ||
           (sheet.header.line > 0 && sheet.header.cell(index).empty());
  });
  if (options.values == "rows") return columns;
  if (!items && !unused.empty()) {
    TRY(items, find_items(sheet, unused));
  }
  if (items) columns.items = column_at(sheet, *items, options);
  if (!items && !options.values.empty())
    return fail("{}: --values {} needs a column beside the time", top_line(sheet), options.values);
  return columns;
}

}  // namespace spate::simulate
