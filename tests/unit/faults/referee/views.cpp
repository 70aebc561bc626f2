#include "faults/referee/views.h"

#include <set>

namespace spate::faults {
namespace {

WallTime time_of(JsonView stamp) { return parse_rfc3339(stamp.text()).value_or(WallTime()); }

// `object` is null if there is none.
void see_object(View& view, JsonView object) {
  const JsonView metadata = object["metadata"];
  const bool ran = view.may_scale() && view.object_uid == metadata["uid"].text();
  view.object_uid = metadata["uid"].text();
  view.object_created = time_of(metadata["creationTimestamp"]);
  view.has_status = std::ranges::any_of(object["status"]["conditions"].items(), [](JsonView condition) {
    return condition["type"].text() == "Active" && condition["status"].text() != "Unknown";
  });
  view.paused = metadata["annotations"][kPaused].text() == "true";
  view.invalid = !object["spec"]["idleReplicaCount"].is_null();
  view.maximum = static_cast<int>(object["spec"]["maxReplicaCount"].integer().value_or(0));
  view.image = image_of(object["spec"]["jobTargetRef"]);
  if (!ran || !view.may_scale()) view.reading = View::Reading::none;
}

// `target` is a Deployment or its Scale, or null if there is none.
void see_target(View& view, JsonView target, Time now) {
  if (target.is_null()) return view.count.reset();
  const JsonView metadata = target["metadata"];
  // The reply to a write can arrive before older events of the watch.
  if (metadata[kSerial].integer() < view.target_serial) return;
  view.target_serial = *metadata[kSerial].integer();
  view.count_serial = *metadata[kCountSerial].integer();
  view.target_created = time_of(metadata["creationTimestamp"]);
  if (std::exchange(view.count, count_of(target)) != count_of(target)) view.count_since = now;
  if (const bool is_scale = target["spec"]["selector"].is_null(); !is_scale)
    view.ready = static_cast<int>(target["status"]["readyReplicas"].integer().value_or(0));
}

void see_brake(View& view, JsonView brake, Time now) {
  view.frozen = brake["data"]["frozen"].text() == "true";
  const bool capped = brake["data"]["maxAddedPerMinute"].text("none") != "none";
  view.capped_since = capped ? std::optional(view.capped_since.value_or(now)) : std::nullopt;
}

bool is_in_force(JsonView schedule, WallTime now) {
  const Duration duration = parse_duration(schedule["duration"].text()).value_or(Duration());
  const WallTime began =
      schedule["at"].is_null() ? now - now.time_since_epoch() % kCronPeriod : time_of(schedule["at"]);
  return began <= now && now < began + duration;
}

}  // namespace

Views::Views(Loop& loop, Cluster& cluster) : loop_(loop), cluster_(cluster) { ticker_.soon(); }

void Views::started(int process, const Clocks::Machine& machine) {
  Seen& seen = processes_[process];
  seen.machine = &machine;
  for (const App& app : cluster_.apps) seen.views[app.name].emplace_back();
}

void Views::shown(int process, const std::string& plural, JsonView object, bool deleted) {
  Seen& seen = processes_[process];
  const std::string name = object["metadata"]["name"].string();
  const JsonView current = deleted ? JsonView() : object;
  if (plural == "configmaps") {
    return update_all(seen, [&](View& view) {
      const bool was_capped = view.capped_since.has_value();
      see_brake(view, current, loop_.now());
      if (was_capped && !view.capped_since) cap_seen_lifted_at_ = loop_.now();
    });
  }
  if (plural == "schedules") {
    seen.schedules[name] = current["spec"];
    return update_all(seen, {});
  }
  if (plural == "leases" && object["metadata"][kSerial].integer() > seen.lease_serial) {
    seen.lease_serial = *object["metadata"][kSerial].integer();
    if (object["spec"]["holderIdentity"].text() != std::to_string(process))
      seen.lease_of_another = object["spec"].dump();
  }
  const App* app = cluster_.find_app(name);
  if (app == nullptr) return;
  if (plural == app->plural()) update(seen, *app, [&](View& view) { see_object(view, current); });
  if (plural == "deployments") update(seen, *app, [&](View& view) { see_target(view, current, loop_.now()); });
}

void Views::listed(int process, const std::string& plural, JsonView items, int restores) {
  Seen& seen = processes_[process];
  std::set<std::string> missing;
  for (const App& app : cluster_.apps) missing.insert(app.name);
  if (plural == "schedules") seen.schedules.clear();
  for (const JsonView item : items.items()) {
    missing.erase(item["metadata"]["name"].string());
    shown(process, plural, item, false);
  }
  for (const auto& name : missing) {
    if (plural != "configmaps") shown(process, plural, json("{{'metadata': {{'name': '{}'}}}}", name), true);
  }
  if (plural == "jobs") update_all(seen, [&](View& view) { view.jobs_listed_after = restores; });
}

void Views::read(int process, const App& app, std::optional<double> value) {
  update(processes_[process], app, [&](View& view) {
    view.reading = value ? View::Reading::good : View::Reading::failed;
    view.value = value.value_or(0);
    view.in_flight = value ? app.queue.in_flight : 0;
    view.read_at = loop_.now();
  });
}

void Views::clock_disturbed(int process, Time until) {
  Seen& seen = processes_[process];
  seen.clock_disturbed_until = std::max(seen.clock_disturbed_until, until);
  update_all(seen, {});
}

std::span<const View> Views::until(int process, const App& app, int64_t moment) const {
  const auto all = of(process, app);
  return {all.begin(), std::ranges::upper_bound(all, moment, {}, &View::moment)};
}

Time Views::last_read(int process, int64_t moment) const {
  Time last = kLongAgo;
  for (const App& app : cluster_.apps) last = std::max(last, until(process, app, moment).back().read_at);
  return last;
}

Time Views::earliest_decision(const Call& call) const {
  constexpr Duration kLongestThrottling = 2min;
  const bool was_throttled = processes_.at(call.sender).throttled_at > call.sent - kLongestThrottling;
  return was_throttled ? call.sent - kLongestThrottling : call.sent;
}

void Views::update(Seen& seen, const App& app, const std::function<void(View&)>& edit) {
  std::vector<View>& views = seen.views[app.name];
  View view = views.back();
  if (edit) edit(view);
  view.skew = seen.machine->skew;
  apply_schedules(seen, app, view);
  if (view == views.back()) return;
  view.since = loop_.now();
  view.moment = next_moment();
  views.push_back(std::move(view));
}

void Views::update_all(Seen& seen, const std::function<void(View&)>& edit) {
  for (const App& app : cluster_.apps) update(seen, app, edit);
}

// The object's own bounds take precedence, then the lowest ceiling, and then the highest floor.
void Views::apply_schedules(const Seen& seen, const App& app, View& view) const {
  const bool in_doubt = loop_.now() <= seen.clock_disturbed_until;
  Range floor{app.min, app.min};
  view.most = {view.maximum, view.maximum};
  for (const auto& [name, schedule] : seen.schedules) {
    if (schedule["targetRef"]["name"].text() != app.name) continue;
    if (!in_doubt && !is_in_force(schedule, seen.machine->wall())) continue;
    const auto raised = static_cast<int>(schedule["floor"].integer().value_or(0));
    const auto lowered = std::max(static_cast<int>(schedule["ceiling"].integer().value_or(view.maximum)), app.min);
    floor.high = std::max(floor.high, raised);
    view.most.low = std::min(view.most.low, lowered);
    if (in_doubt) continue;
    floor.low = floor.high;
    view.most.high = view.most.low;
  }
  view.least = {std::min(floor.low, view.most.low), std::min(floor.high, view.most.high)};
}

// Schedules and clock skews are in whole seconds, so a floor or a ceiling can begin or end only on a whole second.
void Views::tick() {
  ticker_.at(std::chrono::floor<std::chrono::seconds>(loop_.now()) + 1s);
  for (auto& [id, seen] : processes_) {
    const auto exists = [](const auto& entry) { return !entry.second.is_null(); };
    if (seen.machine != nullptr && std::ranges::any_of(seen.schedules, exists)) update_all(seen, {});
  }
}

}  // namespace spate::faults
