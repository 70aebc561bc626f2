#pragma once

#include <optional>
#include <string>

#include "simulate/cells.h"
#include "simulate/load.h"

// Finds the columns of a trace that hold the time and the items.
namespace spate::simulate {

struct TraceColumn {
  size_t index = 0;
  std::string heading;
  Notation notation;

  // For a message: the heading in quotes, or else "column 2".
  std::string name() const;
};

struct TraceColumns {
  TraceColumn time;
  bool time_of_day_follows = false;  // The time column has only the date.
  std::optional<TraceColumn> items;  // If unset, each row is one item.
};

// Fails if a row has too many cells, or if more than one column could be meant. With `--decimal`, it joins the cells of
// a last number whose commas were not quoted.
Result<TraceColumns> find_columns(Sheet& sheet, const TraceOptions& options);

}  // namespace spate::simulate
