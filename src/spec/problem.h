#pragma once

#include <string>
#include <vector>

namespace spate {

enum class Severity { error, warning };

// Something wrong in one object. Whoever knows the object, file and line adds them.
struct Problem {
  std::string field;  // As in "spec.triggers[0].metadata.listLength".
  std::string cause;
  std::string fix;
  Severity severity = Severity::error;

  // "field: cause (fix: …)"
  std::string text() const;
  bool operator==(const Problem&) const = default;
};

class Problems {
 public:
  void error(std::string field, std::string cause, std::string fix);
  void warning(std::string field, std::string cause, std::string fix);
  void add(const Problems& others);

  bool has_errors() const;
  const std::vector<Problem>& all() const { return all_; }
  // Every error in one line, for a condition.
  std::string error_text() const;

 private:
  std::vector<Problem> all_;
};

// `did you mean "x"?` if one of `known` is close to `typed`, else `otherwise`.
std::string suggest(std::string_view typed, const std::vector<std::string>& known, std::string otherwise);

}  // namespace spate
