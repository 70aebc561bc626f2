#pragma once

#include <optional>
#include <string_view>

#include "base/result.h"
#include "simulate/csv.h"

// Reads the numbers and the times in the cells of a trace.
namespace spate::simulate {

enum class DateOrder { unknown, ymd, dmy, mdy };

// How a column is written, as far as that is known. It settles cells such as 1,200 and 01/02/2027.
struct Notation {
  char separator = ',';         // Between the file's cells.
  std::optional<char> decimal;  // The decimal mark.
  DateOrder order = DateOrder::unknown;
};

// Returns what the column's cells prove: 12,5 has a decimal comma, and 31/01/2027 has the day first.
Notation find_notation(const Sheet& sheet, size_t column);

// Parses a number, with or without thousands separators. Fails if the text could be read in two ways.
Result<double> parse_amount(std::string_view text, const Notation& notation);

// A cell of the time column.
struct TimeCell {
  enum class Kind { number, time_of_day, date };

  Kind kind = Kind::number;
  double value = 0;  // By kind: the number as written, seconds since midnight, or seconds since 1970.
};

// Digits alone, as in 20270104, are a date only if the order is `ymd`.
Result<TimeCell> parse_time_cell(std::string_view text, const Notation& notation);

}  // namespace spate::simulate
