#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "base/time.h"

namespace spate {

// Formats and prints the output of commands such as `spate status` in kubectl's style. Much of that text comes from
// the cluster's users, so control characters are escaped before they reach a terminal.

// Lays rows out as a table. A column never shrinks between calls, so the rows that --watch adds stay aligned.
class ColumnAligner {
 public:
  std::string align(const std::vector<std::vector<std::string>>& rows);

 private:
  std::vector<size_t> widths_;
};

// Returns the text with every control character and other hidden character escaped.
std::string shown(std::string_view text);
// The same for a message of several lines, whose line breaks are kept.
std::string shown_lines(std::string_view text);
// Formats a value for -o json or -o yaml.
std::string as_data(const Json& value, std::string_view format);
// The time since an RFC 3339 timestamp, as kubectl writes ages: "45s", "3m20s", "5h". Empty if `time` is no timestamp.
std::string age_of(JsonView time, WallTime now);
// Writes to standard output and flushes. Returns false once nobody reads the output.
bool print_out(std::string_view text);
// Writes one escaped line to standard error.
void print_notice(std::string_view text);

}  // namespace spate
