// Reads a CSV file as a spreadsheet exports it, in any locale, for `spate simulate`.

#include "simulate/csv.h"

#include <algorithm>
#include <boost/token_functions.hpp>
#include <iterator>

#include "base/text.h"

namespace spate::simulate {
namespace {

constexpr size_t kMostRows = 2'000'000;
constexpr size_t kLongestLine = 10'000;

bool is_digit(char c) { return c >= '0' && c <= '9'; }

// Removes the empty cells that a spreadsheet adds to a short row, and any of the characters `also` among them.
std::string_view without_padding(std::string_view line, const std::string& also = "") {
  return line.substr(0, line.find_last_not_of(",;\t| " + also) + 1);
}

// A line that starts with # is a comment, unless it starts with a spreadsheet error such as #N/A or #DIV/0!.
bool is_comment(std::string_view line) {
  // A spreadsheet may put a comment in quotes. A heading such as "# of items" has another heading beside it.
  if (line.starts_with("\"# ")) return line.contains(": ") || !without_padding(line, "\"").substr(1).contains('"');
  const auto first = line.substr(0, line.find_first_of(" ,;\t"));
  return first.starts_with('#') && first != "#N/A" && !first.ends_with('!') && !first.ends_with('?');
}

struct Line {
  int number;
  std::string_view text;
};

Result<std::vector<Line>> split_lines(std::string_view text) {
  std::vector<Line> lines;
  for (int number = 1; !text.empty(); ++number) {
    const std::string_view line(text.begin(),
                                std::ranges::find_if(text, [](char c) { return c == '\r' || c == '\n'; }));
    text.remove_prefix(std::min(text.size(), line.size() + (text.substr(line.size()).starts_with("\r\n") ? 2 : 1)));
    if (line.contains('\0')) return fail("{}: this is a workbook or UTF-16, not CSV; save it as CSV UTF-8", number);
    if (line.size() > kLongestLine) return fail("{}: the line is longer than {} bytes", number, kLongestLine);
    if (lines.size() == kMostRows)
      return fail("{}: the limit is {} rows; count the items for each second", number, kMostRows);
    if (!trim(line).empty()) lines.push_back({number, line});
  }
  return lines;
}

// Returns the semicolon, tab or bar if most lines contain it, and otherwise the comma. In a file with one of the other
// separators, commas are parts of numbers.
char find_separator(const std::vector<Line>& lines) {
  for (const char separator : {';', '\t', '|'}) {
    const auto holding =
        std::ranges::count_if(lines, [&](const Line& line) { return trim(line.text).contains(separator); });
    if (2 * holding > std::ssize(lines)) return separator;
  }
  return ',';
}

std::vector<Row> split_cells(const std::vector<Line>& lines, char separator) {
  boost::escaped_list_separator<char> next_cell("", std::string(1, separator), "\"");
  std::vector<Row> rows;
  for (const Line& line : lines) {
    Row row{line.number};
    next_cell.reset();
    const char* at = line.text.begin();
    for (std::string cell; next_cell(at, line.text.end(), cell);)
      row.cells.emplace_back(trim(replace_all(std::move(cell), "\u00a0", " ")));
    while (!row.cells.empty() && row.cells.back().empty()) row.cells.pop_back();
    if (!row.cells.empty()) rows.push_back(std::move(row));
  }
  return rows;
}

// A spreadsheet splits a comment at its commas, and saves the parts as cells.
Comment read_comment(const Line& line, char separator) {
  const std::string_view text = trim(line.text);
  const std::string whole = text.starts_with('#') ? std::string(without_padding(text))
                                                  : join(split_cells({line}, separator).front().cells, ", ");
  return {line.number, std::string(trim(std::string_view(whole).substr(1)))};
}

// Whether the row at `index` is the first row of data. A title may contain a date or a count too, but then the row
// below has no value in that column.
bool begins_values(const std::vector<Row>& rows, size_t index) {
  const Row& row = rows[index];
  if (row.cells.size() > 1 && looks_like_value(row.cell(0))) return true;
  for (size_t column = 0; column < row.cells.size(); ++column) {
    if (looks_like_value(row.cell(column)) &&
        (index + 1 == rows.size() || looks_like_value(rows[index + 1].cell(column))))
      return true;
  }
  return false;
}

// The headings are in the last row above the values, unless that is a subtitle or a row of units such as "[min],-".
Row find_header(const std::vector<Row>& rows, size_t first) {
  const Row& last = rows[first - 1];
  if (first == 1) return last;
  Row above = rows[first - 2];
  if (above.cells.size() < 2 || above.cells.size() != rows[first].cells.size() ||
      std::ranges::any_of(above.cells, looks_like_value))
    return last;
  const bool has_units = std::ranges::any_of(last.cells, [](const std::string& cell) {
    return cell == "-" || cell.starts_with('(') || cell.starts_with('[');
  });
  if (!has_units) return last.cells.size() == 1 ? above : last;
  for (size_t column = 0; column < above.cells.size(); ++column) {
    if (const auto unit = last.cell(column); !unit.empty() && unit != "-") above.cells[column].append(" ").append(unit);
  }
  return above;
}

bool names_sum(const Row& row) {
  const std::string first = to_lower(row.cell(0));
  return first.contains("total") || first.starts_with("sum");
}

}  // namespace

bool looks_like_value(std::string_view cell) {
  const auto letters = std::ranges::count_if(cell, [](char c) { return (c | 0x20) >= 'a' && (c | 0x20) <= 'z'; });
  const auto digits = std::ranges::count_if(cell, is_digit);
  return digits > 0 && digits >= letters && (is_digit(cell.front()) || std::string_view("+-.").contains(cell.front()));
}

Result<Sheet> read_sheet(std::string_view text) {
  if (text.starts_with("\ufeff")) text.remove_prefix(3);
  TRY(auto lines, split_lines(text));
  const auto commented = [](const Line& line) { return is_comment(trim(line.text)); };
  std::vector<Line> comment_lines;
  std::ranges::copy_if(lines, std::back_inserter(comment_lines), commented);
  std::erase_if(lines, commented);
  Sheet sheet{.separator = find_separator(lines)};
  for (const Line& line : comment_lines) sheet.comments.push_back(read_comment(line, sheet.separator));
  sheet.rows = split_cells(lines, sheet.separator);
  size_t first = 0;
  while (first < sheet.rows.size() && !begins_values(sheet.rows, first)) ++first;
  if (first == sheet.rows.size())
    return fail("1: there is no row of values; write a time and a number of items on each line, as in 60,250");
  if (first > 0) sheet.header = find_header(sheet.rows, first);
  sheet.rows.erase(sheet.rows.begin(), sheet.rows.begin() + static_cast<ptrdiff_t>(first));
  std::erase_if(sheet.rows, [&](const Row& row) { return row.cells == sheet.header.cells; });
  if (sheet.rows.empty()) return fail("{}: there is no row of values under these headings", sheet.header.line);
  // If other rows begin alike, the word is part of a name, such as that of the metric jobs_total.
  if (sheet.rows.size() > 1 && names_sum(sheet.rows.back()) && std::ranges::count_if(sheet.rows, names_sum) == 1)
    sheet.rows.pop_back();
  return sheet;
}

}  // namespace spate::simulate
