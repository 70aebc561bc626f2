#include "engine/telemetry/run_files.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/telemetry/snapshot.h"
#include "spec/fields/problem.h"

namespace spate {

std::string RunFiles::Mistake::text() const {
  return fmt::format("{}{}: {}", file, line > 0 ? fmt::format(":{}", line) : "", Problem{object, cause, fix}.text());
}

void RunFiles::add_errors_to(Snapshot& snapshot) const {
  if (refused_edits.empty() && invalid_authentications.empty()) return;
  const std::string key = key_of(snapshot.meta);
  if (const auto found = refused_edits.find(key); found != refused_edits.end()) snapshot.refused_edit = found->second;
  const auto found = invalid_authentications.find(key);
  if (found == invalid_authentications.end() || snapshot.state != State::blind) return;
  // The trigger's own error says that the authentication does not exist, which would mislead.
  snapshot.cause = found->second;
  const auto has_reading = [](const Sample& sample) { return sample.reading.has_value(); };
  if (std::ranges::none_of(snapshot.samples(), has_reading)) snapshot.state = State::invalid;
}

}  // namespace spate
