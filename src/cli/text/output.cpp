#include "cli/text/output.h"

#include <algorithm>
#include <cstdio>

#include "base/text.h"
#include "spec/yaml/yaml.h"

namespace spate {

std::string ColumnAligner::align(const std::vector<std::vector<std::string>>& rows) {
  for (const auto& row : rows) {
    widths_.resize(row.size());
    for (size_t i = 0; i < row.size(); ++i) widths_[i] = std::max(widths_[i], row[i].size());
  }
  std::string text;
  for (const auto& row : rows) {
    for (size_t i = 0; i + 1 < row.size(); ++i) text += fmt::format("{:{}}   ", row[i], widths_[i]);
    text += row.back() + "\n";
  }
  return text;
}

std::string shown(std::string_view text) {
  constexpr size_t kLongest = 8000;
  return printable(text, kLongest);
}

std::string shown_lines(std::string_view text) {
  std::string lines;
  for (size_t end = text.find('\n'); end != std::string_view::npos; end = text.find('\n')) {
    lines += shown(text.substr(0, end)) + '\n';
    text.remove_prefix(end + 1);
  }
  return lines + shown(text);
}

std::string as_data(const Json& value, std::string_view format) {
  return format == "yaml" ? to_yaml(value) : value.dump() + "\n";
}

std::string age_of(JsonView time, WallTime now) {
  const auto then = parse_rfc3339(time.text());
  if (!then) return {};
  const int64_t seconds = std::max<int64_t>((now - *then) / 1s, 0);
  if (seconds < 120) return fmt::format("{}s", seconds);
  if (seconds < 600 && seconds % 60 != 0) return fmt::format("{}m{}s", seconds / 60, seconds % 60);
  if (seconds < 3 * 3600L) return fmt::format("{}m", seconds / 60);
  return seconds < 48 * 3600L ? fmt::format("{}h", seconds / 3600) : fmt::format("{}d", seconds / (24 * 3600L));
}

bool print_out(std::string_view text) {
  return std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0;
}

void print_notice(std::string_view text) { std::fputs((shown(text) + "\n").c_str(), stderr); }

}  // namespace spate
