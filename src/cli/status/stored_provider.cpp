// Gets the state for `spate status` from what Kubernetes stores, for when no controller can be reached.

#include "cli/status/stored_provider.h"

#include <algorithm>
#include <tuple>

#include "base/text.h"
#include "engine/status/status_keeper.h"
#include "engine/telemetry/state.h"
#include "kube/client/resource.h"
#include "spec/objects/scaled_job.h"
#include "spec/objects/scaled_object.h"

namespace spate {
namespace {

constexpr size_t kMostEvents = 50;
constexpr size_t kLongestNote = 600;

Resource resource_of(std::string_view kind) { return keda_resource(to_lower(kind) + "s"); }

Task<Result<>> each_item(Api& api, ApiRequest request, std::function<void(JsonView)> visit) {
  request.query.insert(request.query.end(), {{"limit", "500"}, {"continue", ""}});
  do {
    CO_TRY(const Json page, co_await api.call(request));
    for (const auto item : page["items"].items()) visit(item);
    request.query.back().second = page["metadata"]["continue"].text();
  } while (!request.query.back().second.empty());
  co_return {};
}

std::string time_of(JsonView event) {
  return event["lastTimestamp"].string(event["eventTime"].text(event["metadata"]["creationTimestamp"].text()));
}

bool is_change(JsonView event) {
  const auto reason = event["reason"].text();
  return reason == "Scaled" || reason == "KEDAJobsCreated" || reason == "KEDAScaleTargetActivated" ||
         reason == "KEDAScaleTargetDeactivated";
}

ApiRequest events_of(std::string_view ns, const std::string& selector) {
  return {.path = Resource{"v1", "events"}.path(ns), .query = {{"fieldSelector", selector}}};
}

struct Verdict {
  std::string_view state;
  std::string summary;
  bool trouble = false;
  std::string note;
};

// Conditions keep KEDA's reasons, and KEDA has one reason for every failed check of an object. The message is all that
// tells a missing target and a conflict from other invalid specs, so this is the one place that looks into it.
State state_of_not_ready(const Condition& ready) {
  if (ready.reason == "ScaleTargetContested" || ready.message.contains("is already scaled by")) return State::conflict;
  if (ready.message.starts_with("spec.scaleTargetRef: ")) return State::no_target;
  if (ready.reason.ends_with("UpdateFailed") || ready.reason == "KEDAJobCreateFailed") return State::write_failed;
  return ready.reason.ends_with("TriggerError") ? State::blind : State::invalid;
}

Verdict in_trouble(State state, std::string_view what, const Condition& condition) {
  return {.state = name_of(state),
          .summary = fmt::format("{}{}{}.", what, what.empty() ? "" : ": ", condition.message),
          .trouble = true,
          .note = printable(condition.message, kLongestNote)};
}

// Infers an object's state from its conditions and counts. They do not say why an active object has its size, so most
// active objects are only "Active".
Verdict judge_stored(JsonView status, JsonView row) {
  const Condition ready = find_condition(status, "Ready");
  const Condition active = find_condition(status, "Active");
  const Condition paused = find_condition(status, "Paused");
  if (ready.reason.empty()) return {name_of(State::starting), "No controller has reported on it yet."};
  if (find_condition(status, "Fallback").status == "True") return in_trouble(State::fallback, "Under fallback", ready);
  if (ready.status != "True") {
    const State state = state_of_not_ready(ready);
    return in_trouble(state, state == State::blind ? "Not scaling in, because a trigger cannot be read" : "Not scaling",
                      ready);
  }
  if (const Condition workers = find_condition(status, std::string(WorkersCondition::kType)); workers.status == "True")
    return in_trouble(workers.reason == name_of(State::killed) ? State::killed : State::failing, "", workers);
  if (paused.status == "True")
    return {name_of(State::paused),
            fmt::format("Held by an autoscaling.keda.sh/paused annotation: {}.", paused.message)};
  if (const Condition missing = find_condition(status, "MetricsMissing"); missing.status == "True")
    return in_trouble(State::blind, "A reading is incomplete", missing);
  const auto current = row["current"].integer();
  if (active.reason == "ScalerCooldown")
    return {name_of(State::cooling_down), "Cooling down: no trigger is active, but the cooldown has not passed."};
  if (active.status != "True") {
    return {name_of(row["min"].integer() > 0 && current == row["min"].integer() ? State::at_minimum : State::idle),
            "No trigger is active: there is no work, or no more than the activation threshold."};
  }
  if (current && row["max"].integer() && current >= row["max"].integer())
    return {name_of(State::at_maximum), "A trigger is active, and it has the most that maxReplicaCount allows."};
  if (row["ready"].integer() && row["ready"].integer() < current)
    return {name_of(State::pending), "A trigger is active, but not all replicas are ready yet."};
  return {"Active", "A trigger is active."};
}

// A row under construction, with the parts of the manifest that are needed to finish it.
struct Stored {
  Json row;
  Json status;
  ObjectKey target;
  std::string plural;  // The resource name of the target's kind, such as "deployments".
};

Stored from_manifest(JsonView manifest) {
  const ObjectMeta meta = parse_object_meta(manifest);
  Stored stored{Json::object({{"kind", meta.kind}, {"namespace", meta.ns}, {"name", meta.name}}),
                Json::object({{"conditions", manifest["status"]["conditions"]}})};
  Json types = Json::array();
  for (const auto trigger : manifest["spec"]["triggers"].items()) types.push(trigger["type"]);
  stored.row.set("triggerTypes", std::move(types));
  for (const auto* unknown : {"scales", "reading", "current", "ready", "wanted", "desired", "max", "changedAt"})
    stored.row.set(unknown, {});
  Problems ignored;
  if (meta.kind == "ScaledJob") {
    const ScaledJob job = parse_scaled_job(manifest, ignored);
    stored.row.set("min", job.min_jobs).set("max", job.max_jobs ? Json(*job.max_jobs) : Json());
    return stored;
  }
  const ScaledObject object = parse_scaled_object(manifest, ignored);
  stored.row.set("scales", object.target.text()).set("min", object.min_replicas).set("max", object.max_replicas);
  stored.target = object.target;
  stored.plural = manifest["status"]["scaleTargetGVKR"]["resource"].text(to_lower(object.target.kind) + "s");
  return stored;
}

// Adds the targets' replica counts. This and `add_changes` ignore errors: what the user may not read stays unknown.
Task<> add_counts(Api& api, std::string ns, std::vector<Stored>& all) {
  std::map<std::pair<std::string, std::string>, std::multimap<ObjectName, Json*>> by_resource;
  for (Stored& stored : all) {
    if (!stored.plural.empty())
      by_resource[{stored.target.api_version, stored.plural}].emplace(ObjectName(stored.target.ns, stored.target.name),
                                                                      &stored.row);
  }
  for (const auto& [resource, rows] : by_resource) {
    const bool built_in = resource.first == "apps/v1";
    const auto note = [&rows, built_in](JsonView workload) {
      const JsonView ready = workload["status"]["readyReplicas"];
      for (auto [it, end] = rows.equal_range(name_of(workload)); it != end; ++it)
        it->second->set("current", workload["spec"]["replicas"])
            .set("ready", built_in && ready.is_null() ? Json(0) : Json(ready));
    };
    std::ignore = co_await each_item(api, {.path = Resource{resource.first, resource.second}.path(ns)}, note);
  }
}

// Adds the time of each object's last scaling event.
Task<> add_changes(Api& api, std::string ns, std::vector<Stored>& all) {
  std::map<std::pair<std::string, ObjectName>, std::string> latest;
  const auto note = [&latest](JsonView event) {
    const JsonView about = event["involvedObject"];
    if (!is_change(event)) return;
    std::string& time = latest[{about["kind"].string(), {about["namespace"].string(), about["name"].string()}}];
    time = std::max(time, time_of(event));
  };
  std::ignore =
      co_await each_item(api, events_of(ns, fmt::format("involvedObject.apiVersion={}", kKedaApiVersion)), note);
  for (Stored& stored : all) {
    const Json& row = stored.row;
    const auto found = latest.find({row["kind"].string(), {row["namespace"].string(), row["name"].string()}});
    if (found != latest.end()) stored.row.set("changedAt", found->second);
  }
}

}  // namespace

Task<Result<Listing>> list_stored(Api& api, std::string ns) {
  std::vector<Stored> all;
  std::vector<Error> errors;
  Listing listing{.live = false};
  for (const auto* kind : {"ScaledObject", "ScaledJob"}) {
    const auto listed = co_await each_item(api, {.path = resource_of(kind).path(ns)},
                                           [&all](JsonView manifest) { all.push_back(from_manifest(manifest)); });
    if (listed) continue;
    errors.push_back(listed.error());
    listing.notices.push_back(fmt::format("{}s are left out: {}.", kind, listed.error().message));
  }
  if (errors.size() == 2 && errors.front().kind == ErrorKind::not_found)
    co_return fail("this cluster has no ScaledObjects or ScaledJobs: `spate crds` prints their definitions");
  if (errors.size() == 2) co_return fail(errors.front());
  co_await add_counts(api, ns, all);
  if (!all.empty()) co_await add_changes(api, ns, all);
  for (Stored& stored : all) {
    const Verdict verdict = judge_stored(stored.status, stored.row);
    stored.row.set("note", verdict.note.empty() ? Json() : Json(verdict.note));
    listing.rows.push_back(std::move(stored.row.set("state", verdict.state).set("trouble", verdict.trouble)));
  }
  co_return listing;
}

Task<Result<Json>> stored_detail(Api& api, Json row) {
  const std::string kind = row["kind"].string();
  const std::string ns = row["namespace"].string();
  const std::string name = row["name"].string();
  CO_TRY(const Json manifest, co_await api.call({.path = resource_of(kind).path(ns, name)}));
  const JsonView status = manifest["status"];
  std::multimap<std::string, Json> by_time;
  const auto note = [&by_time](JsonView event) {
    by_time.emplace(time_of(event), Json::object({{"at", time_of(event)}, {"reason", event["message"]}}));
    if (by_time.size() > kMostEvents) by_time.erase(by_time.begin());
  };
  std::ignore = co_await each_item(
      api, events_of(ns, fmt::format("involvedObject.kind={},involvedObject.name={}", kind, name)), note);
  Json events = Json::array();
  for (auto& [time, event] : by_time) events.push(std::move(event));
  Json triggers = Json::array();
  for (const auto trigger : manifest["spec"]["triggers"].items())
    triggers.push(Json::object({{"type", trigger["type"]}, {"name", trigger["name"]}, {"text", "No live reading."}}));
  Json why = Json::array();
  if (const auto current = row["current"].integer()) why.push(fmt::format("Its target is set to {}.", *current));
  if (status["lastActiveTime"].is_string())
    why.push(fmt::format("Last seen active at {}.", status["lastActiveTime"].text()));
  const Json explanation =
      Json::object({{"summary", judge_stored(status, row).summary}, {"why", why}, {"next", Json::array()}});
  row.set("explanation", explanation)
      .set("triggers", std::move(triggers))
      .set("conditions", status["conditions"])
      .set("events", std::move(events));
  co_return row;
}

}  // namespace spate
