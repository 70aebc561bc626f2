#include "observe/health_explanation.h"

#include <algorithm>
#include <iterator>

#include "base/text.h"
#include "engine/telemetry/health_text.h"
#include "observe/health_advice.h"
#include "observe/json_values.h"

namespace spate {
namespace {

using Kind = WorkerFailure::Kind;

constexpr size_t kMaxNoteLength = 600;

std::string_view name_of(Kind kind) {
  return kind == Kind::exited ? "Exited" : kind == Kind::killed ? "Killed" : "CannotStart";
}

std::string remembered() { return duration_text(WorkerHealth::kRemembered); }

std::string failing_sentence(const Snapshot& snapshot, WallTime now) {
  const WorkerHealth& health = *snapshot.health;
  if (health.failing == 0) return {};
  const auto is = [&](Kind kind) { return std::ranges::count(health.failures, kind, &WorkerFailure::kind) > 0; };
  std::string what = count_failing(health, snapshot.job != nullptr);
  if (snapshot.job != nullptr) {
    const auto is_recent = [now](const WorkerFailure& each) { return now - each.at <= WorkerHealth::kRemembered; };
    if (!is(Kind::cannot_start) && std::ranges::all_of(health.failures, is_recent))
      what += " in the last " + remembered();
  } else if (is(Kind::exited)) {
    const bool one = health.failing == 1;
    what = fmt::format("{} {}", count_workers(health.failing, false),
                       snapshot.replicas == 0 ? "had crashed when the workload went to zero"
                       : one                  ? "is failing"
                                              : "are failing");
  }
  const WorkerFailure* failure = main_failure(health);
  return failure != nullptr ? fmt::format("{}: {}.", what, describe(*failure)) : what + ".";
}

std::string killed_sentence(const Snapshot& snapshot) {
  const int killed = snapshot.health->killed;
  if (killed == 0) return {};
  return fmt::format("{} killed in the last {}, because {} still running when the grace period ended.",
                     count_workers(killed, snapshot.job != nullptr) + (killed == 1 ? " was" : " were"), remembered(),
                     killed == 1 ? "it was" : "they were");
}

std::string draining_sentence(const Snapshot& snapshot, WallTime now) {
  const WorkerHealth& health = *snapshot.health;
  if (health.draining == 0) return {};
  std::string what = fmt::format("{} {} been told to stop, and {} still running.",
                                 count_workers(health.draining, snapshot.job != nullptr),
                                 health.draining == 1 ? "has" : "have", health.draining == 1 ? "is" : "are");
  if (!health.grace_ends_at) return what;
  if (*health.grace_ends_at > now)
    return fmt::format("{} The grace period ends in {}.", what, duration_text(*health.grace_ends_at - now));
  return fmt::format("{} The grace period ended {} ago.", what, duration_text(now - *health.grace_ends_at));
}

std::string failure_sentence(const WorkerFailure& failure, WallTime now) {
  const std::string who = failure.worker.empty() ? "A pod" : failure.worker;
  const std::string container = failure.container.empty() ? "" : fmt::format(" (container {})", failure.container);
  const std::string when = failure.at == WallTime() ? "" : " " + duration_text(now - failure.at) + " ago";
  if (failure.kind == Kind::cannot_start) {
    return fmt::format("{}{} {}: {}.", who, container, failure.worker.empty() ? "cannot be created" : "is not ready",
                       describe(failure));
  }
  return fmt::format("{}{} {}{}: {}.", who, container, failure.kind == Kind::killed ? "was killed" : "ended", when,
                     describe(failure));
}

}  // namespace

void explain_health(const Snapshot& snapshot, WallTime now, Explanation& explanation) {
  // The sentence about the object's state becomes the summary, and the others go to `workers`.
  const auto tell = [&](State state, std::string sentence) {
    if (sentence.empty()) return;
    if (state != snapshot.state) return explanation.workers.push_back(std::move(sentence));
    explanation.why.insert(explanation.why.begin(), std::exchange(explanation.summary, std::move(sentence)));
  };
  std::vector<std::string> advice;
  if (!snapshot.refused_edit.empty()) {
    tell(State::edit_refused, fmt::format("The last edit is not in effect, so the version before it still runs: {}.",
                                          snapshot.refused_edit));
    advice.emplace_back("A corrected edit applies as soon as the file is saved.");
  }
  if (const auto error = snapshot.gateway_error(); !error.empty())
    tell(State::gateway_error, fmt::format("Its connections need attention: {}.", error));
  if (const WorkerHealth* health = snapshot.health) {
    tell(State::failing, failing_sentence(snapshot, now));
    tell(State::killed, killed_sentence(snapshot));
    tell(State::draining, draining_sentence(snapshot, now));
    for (const WorkerFailure& failure : health->failures) explanation.workers.push_back(failure_sentence(failure, now));
    if (!health->unseen.empty())
      explanation.workers.push_back(fmt::format("spate cannot see all that the pods do: {}.", health->unseen));
    std::ranges::move(advise_on_health(snapshot), std::back_inserter(advice));
  }
  explanation.next.insert(explanation.next.begin(), advice.begin(), advice.end());
}

std::string short_note(const Snapshot& snapshot) {
  if (snapshot.state == State::edit_refused) return printable(snapshot.refused_edit, kMaxNoteLength);
  if (snapshot.state == State::gateway_error) return printable(snapshot.gateway_error(), kMaxNoteLength);
  if (is_scaling_error(snapshot.state)) return printable(snapshot.cause, kMaxNoteLength);
  return snapshot.health != nullptr ? describe(*snapshot.health, snapshot.job != nullptr) : "";
}

Json health_view(const WorkerHealth* health) {
  if (health == nullptr) return {};
  Json failures = Json::array();
  for (const WorkerFailure& failure : health->failures) {
    failures.push(Json::object({{"kind", name_of(failure.kind)},
                                {"worker", text_or_null(failure.worker)},
                                {"container", text_or_null(failure.container)},
                                {"exitCode", failure.exit_code ? Json(*failure.exit_code) : Json()},
                                {"reason", text_or_null(failure.reason)},
                                {"message", text_or_null(abridge(failure.message))},
                                {"restarts", failure.restarts},
                                {"at", format_rfc3339(failure.at, 3)},
                                {"text", describe(failure)}}));
  }
  return Json::object(
      {{"failing", health->failing},
       {"succeeded", health->succeeded},
       {"draining", health->draining},
       {"killed", health->killed},
       {"graceEndsAt", health->grace_ends_at ? Json(format_rfc3339(*health->grace_ends_at, 3)) : Json()},
       {"failures", std::move(failures)},
       {"unseen", text_or_null(health->unseen)}});
}

}  // namespace spate
