#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

// Reads a CSV file as a spreadsheet exports it, in any locale, into rows of cells. This is the first step in reading
// a trace.
namespace spate::simulate {

struct Row {
  int line = 0;
  std::vector<std::string> cells;  // Trimmed, and without the empty ones at the end.

  std::string_view cell(size_t column) const { return column < cells.size() ? cells[column] : std::string_view(); }
};

struct Comment {
  int line = 0;
  std::string text;  // Without the #.
};

struct Sheet {
  Row header;  // Its line is 0 if there is none.
  std::vector<Row> rows;
  std::vector<Comment> comments;
  char separator = ',';
};

// Finds the separator and the header. Leaves out titles, empty rows and a final row of totals.
Result<Sheet> read_sheet(std::string_view text);

// Whether the cell is a number or a time, even a malformed one, and not a heading or a label.
bool looks_like_value(std::string_view cell);

}  // namespace spate::simulate
