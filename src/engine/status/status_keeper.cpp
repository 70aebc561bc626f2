// Keeps a ScaledObject's or a ScaledJob's conditions, and reports their changes in its status, its events and the log.
#include "engine/status/status_keeper.h"

#include <algorithm>

#include "base/shared_by_key.h"
#include "base/text.h"

namespace spate {
namespace {

constexpr Duration kFlappingWithin = 1min;
constexpr Duration kMustLast = 15s;
// A queue that is empty for less than this has not gone idle.
constexpr Duration kBriefly = 1s;
constexpr size_t kLongestMessage = 4000;

bool is_true(const Condition& condition) { return condition.status == "True"; }

Json to_json(const Condition& condition) {
  Json json = Json::object({{"type", condition.type}, {"status", condition.status}});
  if (!condition.reason.empty()) json.set("reason", condition.reason);
  if (!condition.message.empty()) json.set("message", condition.message);
  return json;
}

void add_once(std::vector<std::string>& list, const std::string& item) {
  if (std::ranges::find(list, item) == list.end()) list.push_back(item);
}

}  // namespace

Condition ready_condition(const std::string& kind) { return {"Ready", "True", kind + "Ready", "ready for scaling"}; }

Condition check_failed(const std::string& kind, std::string_view message) {
  return {"Ready", "False", kind + "CheckFailed", printable(message, kLongestMessage)};
}

Condition trigger_failed(std::string_view message, bool others_are_active) {
  return {"Ready", others_are_active ? "Unknown" : "False", others_are_active ? "PartialTriggerError" : "TriggerError",
          printable(message, kLongestMessage)};
}

Condition active_condition(bool active, bool cooling_down) {
  if (active) return {"Active", "True", "ScalerActive", "a trigger is active"};
  if (cooling_down) return {"Active", "False", "ScalerCooldown", "no trigger is active; cooling down"};
  return {"Active", "False", "ScalerNotActive", "no trigger is active"};
}

Json describe_triggers(const std::vector<TriggerSpec>& triggers) {
  std::vector<std::string> types;
  std::vector<std::string> authentications;
  for (const auto& trigger : triggers) {
    add_once(types, trigger.type);
    if (trigger.authentication) add_once(authentications, trigger.authentication->name);
  }
  return Json::object({{"triggersTypes", join(types, ",")}, {"authenticationsTypes", join(authentications, ",")}});
}

Condition find_condition(JsonView status, const std::string& type) {
  for (const auto item : status["conditions"].items()) {
    if (item["type"].text() == type)
      return {type, item["status"].string("Unknown"), item["reason"].string(), item["message"].string()};
  }
  return {type, "Unknown"};
}

SharedCondition::SharedCondition(const Condition& condition) {
  thread_local SharedByKey<Condition> all;  // Per thread, because simulations run engines in parallel.
  shared_ = all.get(join({condition.type, condition.status, condition.reason, condition.message}, "\n"), condition);
}

bool StatusKeeper::Damper::admits(Time now, Duration first_delay, Time& review_at) {
  offered_at_ = std::min(offered_at_, now);
  const Time due = offered_at_ + (offered_at_ - admitted_at_ < kFlappingWithin ? kMustLast : first_delay);
  if (now < due) {
    review_at = std::min(review_at, due);
    return false;
  }
  admitted_at_ = now;
  withdraw();
  return true;
}

StatusKeeper::StatusKeeper(const EngineContext& engine, const ObjectMeta& meta, std::unique_ptr<StatusSink> sink,
                           JsonView stored, std::function<Json()> fields)
    : engine_(engine), meta_(meta), sink_(std::move(sink)), fields_(std::move(fields)) {
  start_from(stored);
}

void StatusKeeper::start_from(JsonView stored) {
  ready_ = find_condition(stored, "Ready");
  active_ = find_condition(stored, "Active");
  fallback_ = find_condition(stored, "Fallback");
  paused_ = find_condition(stored, "Paused");
  gaps_ = find_condition(stored, "MetricsMissing").message;
  const Condition workers = find_condition(stored, std::string(WorkersCondition::kType));
  workers_ = is_true(workers) ? std::make_unique<WorkersCondition>(workers, engine_.loop().now(), /*is_stored=*/true)
                              : nullptr;
  last_active_ = parse_rfc3339(stored["lastActiveTime"].text());
  posts_warnings_ = ready_->reason.empty();
}

Json StatusKeeper::reload() {
  Json stored = sink_ ? sink_->stored() : Json();
  start_from(stored);
  return stored;
}

void StatusKeeper::edited() {
  recovery_ = new_cause_ = going_idle_ = activity_change_ = {};
  dirty_ = posts_warnings_ = true;
}

Time StatusKeeper::update(const ObservedStatus& observed) {
  Time review_at = kNever;
  if (observed.ready) update_ready(*observed.ready, review_at);
  if (observed.active) update_active(*observed.active, review_at);
  if (observed.fallback) update_switch(fallback_, *observed.fallback, "FallbackActivated", "FallbackDeactivated");
  update_switch(paused_, observed.paused, "Paused", "Unpaused");
  if (hpa_ != observed.hpa) {
    hpa_ = observed.hpa;
    dirty_ = true;
  }
  if (observed.gaps) update_gaps(*observed.gaps, review_at);
  update_workers(observed.health, review_at);
  // Which trigger is active is a detail. It is written together with another change, or once it has lasted.
  if (observed.activity.empty() || observed.activity == activity_) {
    activity_change_.withdraw();
  } else if (dirty_ || activity_change_.admits(engine_.loop().now(), kMustLast, review_at)) {
    activity_ = observed.activity;
    dirty_ = true;
  }
  // Waits for the Ready condition, so that a new object's status is written only once.
  if (dirty_ && observed.ready) write();
  return review_at;
}

void StatusKeeper::update_ready(const Condition& ready, Time& review_at) {
  const Time now = engine_.loop().now();
  if (!is_true(ready)) {
    recovery_.withdraw();
    failure_log_.failed(now, "not ready", ready.message, {{"kind", meta_.kind}, {"object", meta_.id()}});
  }
  const bool was_failing = !is_true(ready_) && !ready_->reason.empty();
  if (ready == ready_) return new_cause_.withdraw();
  if (was_failing && !(is_true(ready) ? recovery_ : new_cause_).admits(now, 0s, review_at)) return;
  if (is_true(ready)) {
    failure_log_.recovered("ready again", {{"kind", meta_.kind}, {"object", meta_.id()}});
    if (!is_true(ready_)) event({Event::Type::normal, ready.reason, ready.message});
  } else if (ready.message != ready_->message) {
    event({Event::Type::warning, ready.reason.ends_with("TriggerError") ? "KEDAScalerFailed" : ready.reason,
           ready.message});
  }
  ready_ = ready;
  dirty_ = true;
}

// Becoming active is reported at once, and going idle with a delay. So a stored status never overstates the idle time.
void StatusKeeper::update_active(const Condition& active, Time& review_at) {
  const Time now = engine_.loop().now();
  if (is_true(active)) going_idle_.withdraw();
  if (active == active_) return;
  if (is_true(active) || is_true(active_)) {
    const Time active_until = std::min(going_idle_.offered_at(), now);
    if (!is_true(active) && !going_idle_.admits(now, kBriefly, review_at)) return;
    last_active_ = engine_.loop().wall() - (now - active_until);
  }
  active_ = active;
  dirty_ = true;
}

void StatusKeeper::update_switch(SharedCondition& shown, const Condition& wanted, std::string_view on,
                                 std::string_view off) {
  if (wanted == shown) return;
  if (is_true(wanted) != is_true(shown)) {
    event({Event::Type::normal, meta_.kind + std::string(is_true(wanted) ? on : off), wanted.message});
    log(log::Level::info, wanted.message, {});
  }
  shown = wanted;
  dirty_ = true;
}

void StatusKeeper::update_gaps(const std::string& gaps, Time& review_at) {
  if (gaps == gaps_) return gaps_change_.withdraw();
  if (!gaps_change_.admits(engine_.loop().now(), kBriefly, review_at)) return;
  if (gaps.empty() || gaps_.empty())
    log(gaps.empty() ? log::Level::info : log::Level::warning, gaps.empty() ? "the readings are complete again" : gaps,
        {});
  gaps_ = gaps;
  dirty_ = true;
}

void StatusKeeper::update_workers(const WorkerHealth* health, Time& review_at) {
  if (health == nullptr && !workers_) return;
  const Time now = engine_.loop().now();
  const bool of_jobs = meta_.kind == "ScaledJob";
  const auto wanted = WorkersCondition::wanted_for(health, of_jobs);
  if (workers_ ? wanted == workers_->shown() || !workers_->admits(wanted, now, review_at) : !wanted) return;
  dirty_ = true;
  if (!wanted) return workers_.reset();
  // Each failed Job has an event of its own.
  if (!of_jobs && (!workers_ || workers_->shown().reason != wanted->reason))
    event({Event::Type::warning, "Workers" + wanted->reason, wanted->message});
  if (workers_) return workers_->show(*wanted, now);
  workers_ = std::make_unique<WorkersCondition>(*wanted, now, /*is_stored=*/false);
}

Json StatusKeeper::conditions() const {
  Json conditions = Json::array({to_json(ready_), to_json(active_), to_json(fallback_), to_json(paused_)});
  if (hpa_) conditions.push(to_json(*hpa_));
  if (!gaps_.empty()) conditions.push(to_json({"MetricsMissing", "True", "IncompleteReading", gaps_}));
  if (workers_) conditions.push(to_json(workers_->shown()));
  return conditions;
}

void StatusKeeper::write() {
  dirty_ = false;
  if (!sink_) return;
  Json status = fields_();
  status.set("conditions", conditions());
  if (last_active_) status.set("lastActiveTime", format_rfc3339(*last_active_));
  if (!activity_.empty()) {
    Json names;
    Json activity;
    for (const auto& [name, active] : activity_) {
      names.push(name);
      activity.set(name, Json::object({{"isActive", active}}));
    }
    status.set("externalMetricNames", std::move(names)).set("triggersActivity", std::move(activity));
  }
  sink_->status(std::move(status));
}

void StatusKeeper::event(Event event) {
  if (engine_.events == nullptr) return;
  if (event.key.empty()) {
    if (!event_budget_.take(engine_.loop().now())) {
      ++events_left_out_;
      return;
    }
    if (const int left_out = std::exchange(events_left_out_, 0); left_out > 0)
      event.message += fmt::format(" ({} earlier events were left out: see the log)", left_out);
  }
  engine_.events->post(meta_, std::move(event));
}

void StatusKeeper::warn(const Problem& problem) {
  log(log::Level::warning, problem.text(), {});
  if (posts_warnings_) event({Event::Type::warning, "KEDAScalerInfo", problem.text()});
}

void StatusKeeper::log(log::Level level, std::string_view message, const Json& fields) const {
  Json all = Json::object({{"kind", meta_.kind}, {"object", meta_.id()}});
  for (const auto& [key, value] : fields.members()) all.set(key, value);
  log::write(level, message, all);
}

}  // namespace spate
