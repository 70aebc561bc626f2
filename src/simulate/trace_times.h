#pragma once

#include <string>
#include <vector>

#include "simulate/trace_columns.h"

// Reads the time column of a trace.
namespace spate::simulate {

struct TraceTimes {
  enum class Origin { zero, midnight, unix_epoch };

  Origin origin = Origin::zero;
  std::vector<double> seconds;  // For each row, since the origin.
  std::string form;             // How the cells were read, as in "minutes" or "dates".
};

// `format` is one of time_formats(), or empty. Fails if the unit or the order of the dates is not certain.
Result<TraceTimes> read_times(const Sheet& sheet, const TraceColumns& columns, std::string_view format);

}  // namespace spate::simulate
