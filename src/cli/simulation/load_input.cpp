#include "cli/simulation/load_input.h"

#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "spec/fields/problem.h"

namespace spate {
namespace {

constexpr size_t kLargestTrace = size_t{64} << 20;

}  // namespace

std::vector<Flag> TraceFlags::flags() {
  return {
      {"--column", "The trace's column of items, by heading or number", &options.column},
      {"--values", "What that column holds; `total` is a running total, and with `rows` each row is one item",
       &options.values, simulate::value_kinds()},
      {"--time-column", "The trace's column of times, by heading or number", &options.time_column},
      {"--time-format", "The unit of those times, or the order of their dates", &options.time_format,
       simulate::time_formats()},
      {"--decimal",
       "The trace's decimal mark, which settles a number such as 1,200",
       &options.decimal,
       {"point", "comma"}},
      {"--at-once", "A row's items arrive at its time, not spread until the next row", &options.at_once},
  };
}

Result<simulate::Load> read_load(const std::string& name, const simulate::TraceOptions& options) {
  if (auto pattern = simulate::find_pattern(name)) return std::move(*pattern);
  const auto text = read_file(name == "-" ? "/dev/stdin" : name, kLargestTrace);
  if (!text && name != "-" && access(name.c_str(), F_OK) != 0) {
    const auto patterns = simulate::pattern_names();
    return fail("--load {} is no file and no pattern; {}", quote(name),
                suggest(name, patterns, "the patterns are " + join(patterns, ", ")));
  }
  if (!text) return fail("{} cannot be read: {}", printable(name), text.error().message);
  auto load = simulate::parse_trace(*text, options);
  if (!load) return fail("{}:{}", printable(name), load.error().message);
  return load;
}

}  // namespace spate
