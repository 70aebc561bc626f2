#include "local/runner.h"

#include <set>

#include "base/text.h"
#include "local/files/edit_safety.h"

namespace spate {
namespace {

// How long the files must stay unchanged before they are trusted to be completely written.
constexpr Duration kSettleTime = 5s;

// Identifies a problem across reloads. The line number is left out, so that an edit further up does not get an old
// problem logged again.
std::string identity_of(const FileProblem& found) {
  return fmt::format("{}\n{}\n{}", found.file, found.object, found.problem.text());
}

void log_problem(const FileProblem& found) {
  Json fields = Json::object();
  // `found.object` is "Kind namespace/name", and logs name an object as "namespace.name".
  if (const size_t space = found.object.find(' '); space != std::string::npos) {
    fields.set("object", replace_all(found.object.substr(space + 1), "/", "."));
    fields.set("kind", found.object.substr(0, space));
  }
  fields.set("file", found.file);
  if (found.line > 0) fields.set("line", found.line);
  if (!found.problem.field.empty()) fields.set("field", found.problem.field);
  fields.set("error", found.problem.cause);
  if (!found.problem.fix.empty()) fields.set("fix", found.problem.fix);
  if (found.problem.severity == Severity::warning) return log::write(log::Level::warning, "doubtful edit", fields);
  log::write(log::Level::error, "bad edit; keeping the last good state", fields);
}

void log_new_problems(const DesiredState& before, const DesiredState& next) {
  std::set<std::string> logged;
  for (const FileProblem& problem : before.problems) logged.insert(identity_of(problem));
  for (const FileProblem& problem : next.problems) {
    if (!logged.contains(identity_of(problem))) log_problem(problem);
  }
}

// Removes from `controller` each object of `before` that `after` lacks.
template <class Object>
void remove_missing(auto& controller, const std::vector<Object>& before, const std::vector<Object>& after) {
  std::set<std::string> kept;
  for (const Object& object : after) kept.insert(object.meta.id());
  for (const Object& object : before) {
    if (!kept.contains(object.meta.id())) controller.remove(object.meta.ns, object.meta.name);
  }
}

}  // namespace

LocalRunner::LocalRunner(ProcessHost& host, ServiceLocator& services, const SourceCatalog& catalog, Pace pace,
                         WatchedFiles files, DesiredState desired)
    : loop_(host.loop()),
      catalog_(catalog),
      files_(std::move(files)),
      platform_(host, store_, services.get<ObjectRegistry>()),
      report_({services, catalog, store_, platform_}, files_.paths()),
      controller_({.services = services, .sources = catalog, .store = store_, .platform = platform_, .pace = pace}),
      jobs_({services, catalog, store_, platform_, pace}, host),
      reloader_(host.loop(), reload_on_edit()) {
  services.provide<Pods>(platform_);
  services.provide<ServiceGateway>(platform_.gateway());
  if (desired.scheduler) scheduler_.emplace(services, nullptr).targets_listed();
  apply(std::move(desired));
}

Task<> LocalRunner::shut_down() {
  reloader_ = {};
  jobs_.stop_all();
  apply({});
  co_await platform_.wait_until_stopped();
  co_await jobs_.wait_until_stopped();
}

Task<> LocalRunner::reload_on_edit() {
  std::vector<LoadedFile> files;
  Time settled_at = kNever;  // When the postponed edit will apply, unless the files change again.
  while (true) {
    auto edited = co_await files_.next_edit(settled_at);
    const bool was_waiting = settled_at != kNever;
    if (edited) {
      if (!was_waiting || is_still_being_written(files, *edited)) settled_at = loop_.now() + kSettleTime;
      files = std::move(*edited);
    }
    DesiredState next = next_desired_state(desired_, files, catalog_);
    if (const auto risky = loop_.now() < settled_at ? find_risky_edit(desired_, next, files) : std::nullopt) {
      if (!was_waiting) {
        log::info(fmt::format("an edit could stop work, so it waits until the files have stood for {}",
                              describe(kSettleTime)),
                  {{"object", risky->ns + "." + risky->name}, {"kind", risky->kind}});
      }
      continue;
    }
    settled_at = kNever;
    log_new_problems(desired_, next);
    log::info("reloaded the files", {{"errors", next.count_errors()}});
    apply(std::move(next));
  }
}

void LocalRunner::apply(DesiredState next) {
  remove_missing(controller_, desired_.scaled_objects, next.scaled_objects);
  const auto old_schedules = std::exchange(desired_, std::move(next)).schedules;
  store_.replace(desired_.manifests);
  platform_.apply(desired_);
  jobs_.apply(desired_.scaled_jobs);
  // A ScaledObject that is added or renamed may find its workers busy. A status that shows recent activity gives them a
  // whole cooldown, as it does after a restart of the controller.
  const Json was_active = Json::object({{"lastActiveTime", format_rfc3339(loop_.wall())}});
  for (const ScaledObject& object : desired_.scaled_objects)
    controller_.apply(object, {}, platform_.has_replicas(object.target) ? was_active.view() : JsonView());
  // An evaluation puts the refused edit in the object's history.
  if (report_.update(desired_)) {
    controller_.review_all();
    jobs_.review_all();
  }
  if (!scheduler_) return;
  for (const Schedule& schedule : desired_.schedules) scheduler_->apply(schedule, {});
  remove_missing(*scheduler_, old_schedules, desired_.schedules);
}

}  // namespace spate
