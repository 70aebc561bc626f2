#include "sources/azure/glob.h"

#include <re2/re2.h>

namespace spate::azure {

Result<std::string> glob_to_regex(std::string_view glob) {
  std::string regex = "(?s)";
  int open_braces = 0;
  bool in_class = false;
  for (size_t at = 0; at < glob.size(); ++at) {
    const char c = glob[at];
    if (c == '\\' && at + 1 < glob.size()) {
      regex += RE2::QuoteMeta(std::string(1, glob[++at]));
    } else if (in_class) {
      in_class = c != ']';
      regex += c == ']' || c == '-' ? std::string(1, c) : RE2::QuoteMeta(std::string(1, c));
    } else if (c == '[') {
      const bool negated = glob.substr(at).starts_with("[!");
      regex += negated ? "[^" : "[";
      at += negated ? 1 : 0;
      in_class = true;
    } else if (c == '*' || c == '?') {
      regex += c == '*' ? ".*" : ".";
    } else if (c == '{') {
      regex += "(?:";
      ++open_braces;
    } else if (open_braces > 0 && (c == ',' || c == '}')) {
      regex += c == ',' ? '|' : ')';
      open_braces -= c == '}' ? 1 : 0;
    } else {
      regex += RE2::QuoteMeta(std::string(1, c));
    }
  }
  if (in_class || open_braces > 0) return fail("has a {} that is not closed", in_class ? '[' : '{');
  if (!RE2(regex, RE2::Quiet).ok()) return fail("has an empty or reversed range, or is too long");
  return regex;
}

}  // namespace spate::azure
