#pragma once

#include <string>
#include <vector>

#include "base/result.h"

// A spreadsheet's text, as rows, numbers and moments.
namespace spate::simulate {

struct Row {
  int line = 0;
  std::vector<std::string> cells;  // Trimmed, and without the empty ones at the end.

  std::string_view cell(size_t column) const { return column < cells.size() ? cells[column] : std::string_view(); }
};

struct Sheet {
  Row header;  // The last row above the values, if there is one.
  std::vector<Row> rows;
  char separator = ',';
};

// Leaves out titles, comments, empty rows and a total.
Result<Sheet> read_sheet(std::string_view text);

// With a decimal point or comma, and with or without groups of thousands. Fails where that is ambiguous.
Result<double> parse_amount(std::string_view text, char separator);

struct Moment {
  enum class Kind { number, time_of_day, date };

  Kind kind = Kind::number;
  double value = 0;  // As written, or seconds since midnight, or since 1970.
};

Result<Moment> parse_moment(std::string_view text, char separator);

}  // namespace spate::simulate
