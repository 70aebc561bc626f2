#pragma once

#include <string>
#include <vector>

#include "cli/text/output.h"

namespace spate {

// Formats the live API's rows as the table of `spate status`, with the header before the first rows only.
struct StatusTable {
  bool with_namespace = false;
  bool wide = false;
  bool with_header = true;
  ColumnAligner aligner;

  std::string print(const std::vector<Json>& rows, WallTime now);
};

}  // namespace spate
