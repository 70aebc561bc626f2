#include "engine/telemetry/health_text.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"

namespace spate {
namespace {

using Kind = WorkerFailure::Kind;

constexpr size_t kHeadLength = 200;
constexpr size_t kTailLength = 200;
constexpr std::string_view kGap = " … ";

bool has(const WorkerHealth& health, Kind kind) {
  return std::ranges::any_of(health.failures, [kind](const WorkerFailure& failure) { return failure.kind == kind; });
}

// The first place from `place` on that is not inside a UTF-8 character.
size_t next_character(std::string_view text, size_t place) {
  while (place < text.size() && (static_cast<unsigned char>(text[place]) & 0xC0) == 0x80) ++place;
  return place;
}

}  // namespace

std::string abridge(std::string_view message) {
  std::string spaced(message);
  std::ranges::replace_if(spaced, [](char byte) { return byte == '\n' || byte == '\r' || byte == '\t'; }, ' ');
  std::string line = printable(join(split(spaced, ' '), " "), std::string::npos);
  // The allowance is for the gap and a character at the cut, so that a line which has been abridged stays as it is.
  if (line.size() <= kHeadLength + kTailLength + 2 * kGap.size()) return line;
  return fmt::format("{}{}{}", trim(std::string_view(line).substr(0, next_character(line, kHeadLength))), kGap,
                     trim(std::string_view(line).substr(next_character(line, line.size() - kTailLength))));
}

std::string describe(const WorkerFailure& failure) {
  std::vector<std::string> parts{failure.exit_code ? fmt::format("exit code {}", *failure.exit_code) : "",
                                 printable(failure.reason), abridge(failure.message)};
  std::erase(parts, "");
  std::string text = parts.empty() ? "no cause given" : join(parts, ": ");
  if (text.ends_with('.')) text.pop_back();
  if (failure.restarts == 0) return text;
  return fmt::format("{}, after {} restart{}", text, failure.restarts, failure.restarts == 1 ? "" : "s");
}

std::string describe(const WorkerHealth& health, bool of_jobs) {
  std::vector<std::string> parts;
  const WorkerFailure* failure = main_failure(health);
  const std::string cause = failure != nullptr ? " (" + describe(*failure) + ")" : "";
  if (health.failing > 0) {
    parts.push_back(count_failing(health, of_jobs) + cause);
  } else if (failure != nullptr) {
    parts.push_back((failure->kind == Kind::exited ? "failed lately" : of_jobs ? "starting" : "not ready") + cause);
  }
  if (health.killed > 0) parts.push_back(fmt::format("{} killed when the grace period ended", health.killed));
  if (health.draining > 0) parts.push_back(fmt::format("{} draining", health.draining));
  return join(parts, "; ");
}

std::string count_failing(const WorkerHealth& health, bool of_jobs) {
  const std::string workers = count_workers(health.failing, of_jobs);
  if (has(health, Kind::cannot_start) && !has(health, Kind::exited)) return workers + " cannot start";
  if (!of_jobs) return workers + " failing";
  if (has(health, Kind::cannot_start)) return workers + " failed or cannot start";
  if (health.succeeded == 0) return workers + " failed";
  return fmt::format("{} of {} Jobs failed", health.failing, int64_t{health.failing} + health.succeeded);
}

const WorkerFailure* main_failure(const WorkerHealth& health) {
  const auto found =
      std::ranges::find_if(health.failures, [](const WorkerFailure& failure) { return failure.kind != Kind::killed; });
  return found != health.failures.end() ? &*found : nullptr;
}

std::string count_workers(int number, bool of_jobs) {
  return fmt::format("{} {}{}", number, of_jobs ? "Job" : "replica", number == 1 ? "" : "s");
}

}  // namespace spate
