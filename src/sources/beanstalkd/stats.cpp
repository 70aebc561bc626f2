#include "sources/beanstalkd/stats.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "spec/yaml/yaml.h"

namespace spate::beanstalkd {
namespace {

// The tube's name, which comes first, is skipped because it is not always valid YAML.
Json counts_in(std::string_view yaml) {
  return parse_yaml(yaml.substr(std::min(yaml.find("current-jobs-"), yaml.size()))).value_or(Json());
}

}  // namespace

Result<std::optional<TubeStats>> TubeStats::parse(std::string_view received) {
  constexpr size_t kLargest = 16 << 10;
  if (!received.contains("\r\n") && received.size() < kLargest) return std::nullopt;
  if (received == "NOT_FOUND\r\n") return TubeStats{.reply_size = received.size()};
  const std::string_view status = received.substr(0, received.find("\r\n"));
  const int64_t size = status.starts_with("OK ") ? parse_integer(status.substr(3)).value_or(-1) : -1;
  if (size < 0 || std::cmp_greater(size, kLargest) || status.size() >= kLargest) {
    return fail("the server answers {}", quote(status.substr(0, 40)));
  }
  const size_t whole = status.size() + size + 4;
  if (received.size() < whole) return std::nullopt;
  return TubeStats{whole, counts_in(received.substr(status.size() + 2, size))};
}

Result<double> TubeStats::jobs(bool with_delayed) const {
  // A tube exists only while it has jobs or clients.
  if (!counts) return 0;
  double jobs = 0;
  for (const std::string_view state : {"ready", "reserved", "delayed"}) {
    const auto count = (*counts)[fmt::format("current-jobs-{}", state)].number();
    if (!count) return fail(ErrorKind::malformed_reply, "the reply has no count of {} jobs", state);
    if (state != "delayed" || with_delayed) jobs += *count;
  }
  return jobs;
}

QueueState TubeStats::queue() const {
  if (!counts) return {.in_flight = 0, .arrivals = 0};
  const auto count = [this](std::string_view name) { return (*counts)[name].number().value_or(0); };
  const double ready = count("current-jobs-ready");
  const double paused = count("pause-time-left") > 0 ? ready : 0;
  QueueState state{.length = ready - paused, .in_flight = (*counts)["current-jobs-reserved"].number()};
  if (const auto total = (*counts)["total-jobs"].number())
    state.arrivals = *total - count("current-jobs-delayed") - count("current-jobs-buried") - paused;
  return state;
}

}  // namespace spate::beanstalkd
