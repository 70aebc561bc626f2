#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/result.h"

namespace spate {

struct PathTest;

// One step of a `valueLocation`, in the part of GJSON's syntax that can lead to a number.
struct PathStep {
  enum class Kind {
    key,          // Or an index.
    pattern,      // A key with * or ?.
    count,        // `#`: an array's length, or each of its items if more steps follow.
    first_match,  // `#(…)`
    all_matches,  // `#(…)#`
  };

  Kind kind = Kind::key;
  std::string text;
  std::shared_ptr<const PathTest> test;
  bool piped = false;  // It follows a `|`, so it applies to a whole list of matches rather than to each.
};

using Path = std::vector<PathStep>;

struct PathTest {
  Path path;
  std::string comparison;  // Empty if the path need only exist.
  std::string operand;
};

// The error names what is wrong or not supported.
Result<Path> parse_path(std::string_view text);

// A number or a Kubernetes quantity, as found in a document.
Result<double> number_in_text(std::string_view text);

}  // namespace spate
