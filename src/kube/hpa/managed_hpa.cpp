#include "kube/hpa/managed_hpa.h"

#include <algorithm>

#include "base/text.h"
#include "engine/trigger_set.h"

namespace spate {
namespace {

// A new HPA waits this long for first readings, so that it is written once, with its real metrics.
constexpr Duration kPatience = 5s;
// Writes draw apart while they fail or are undone, and start afresh after this much quiet.
constexpr Duration kQuiet = 1min;

size_t hash_of(const std::string& text) { return std::hash<std::string>()(text); }

Json parsed(const std::string& text) { return Json::parse(text).value_or(Json()); }

}  // namespace

ManagedHpa::ManagedHpa(HpaDriver& driver, const ScaledObject& object, FeedSource feed, std::function<void()> changed)
    : driver_(driver),
      object_(object),
      feed_(std::move(feed)),
      changed_(std::move(changed)),
      reminder_(driver.api_.loop(), [this] { review(); }),
      by_owner_(driver.autoscalers_.follow_own(object.meta, [this] { review(); })) {
  driver_.by_object_[{object.meta.ns, object.meta.name}] = this;
}

ManagedHpa::~ManagedHpa() {
  const ObjectName key{object_.meta.ns, object_.meta.name};
  if (driver_.find(key) == this) driver_.by_object_.erase(key);
}

void ManagedHpa::observe_object(JsonView manifest) {
  std::string inherited = inheritance(manifest).dump();
  const int64_t generation = manifest["metadata"]["generation"].integer().value_or(0);
  if (inherited == inherited_ && generation == generation_) return;
  inherited_ = std::move(inherited);
  generation_ = generation;
  by_name_ = driver_.followers_.add(name(), [this] { review(); });
  next_write_ = kLongAgo;
  review();
}

void ManagedHpa::review() {
  stale_ = true;
  changed_();
}

const StoredHpa* ManagedHpa::stored() const {
  const auto found = driver_.stored_.find(name());
  return found == driver_.stored_.end() ? nullptr : &found->second;
}

bool ManagedHpa::owned() const {
  const auto own = driver_.autoscalers_.own(object_);
  return std::ranges::find(own, hpa_name(object_)) != own.end();
}

std::vector<ExternalMetric> ManagedHpa::current_metrics(const Feed& feed) const {
  // After a restart, the HPA itself is all that remembers a trigger that cannot be read.
  if (metrics_.empty() && owned())
    return list_metrics(object_, feed.triggers.samples(), metrics_in(parsed(stored()->essence)));
  return list_metrics(object_, feed.triggers.samples(), metrics_);
}

void ManagedHpa::keep(const Feed& feed, const CountBounds& bounds) {
  if (!std::exchange(wanted_, true)) stale_ = true;
  const bool rebounded = std::exchange(bounds_, bounds) != bounds;
  if (std::exchange(frozen_, driver_.authority_.frozen()) != frozen_ || rebounded) {
    stale_ = true;
    next_write_ = kLongAgo;
  }
  // A formula's failures count from when they began, and not from when the HPA next asked.
  if (object_.modifiers) composite_.combine(object_, feed.triggers.samples());
  if (auto metrics = current_metrics(feed); metrics != metrics_) {
    metrics_ = std::move(metrics);
    stale_ = true;
  }
  if (!stale_ || writer_.busy()) return;
  if (const Time now = driver_.api_.loop().now(); stored() == nullptr && !feed.triggers.all_reported()) {
    patient_until_ = std::min(patient_until_, now + kPatience);
    if (now < patient_until_) return reminder_.at(patient_until_);
  }
  stale_ = false;
  patient_until_ = kNever;
  reconcile();
}

void ManagedHpa::reconcile() {
  const StoredHpa* current = stored();
  if (current != nullptr && !owned()) {
    error_ = fmt::format(
        "HorizontalPodAutoscaler {} exists and is not this object's (fix: delete it, or set "
        "spec.advanced.horizontalPodAutoscalerConfig.name)",
        quote(hpa_name(object_)));
    return;
  }
  Json hpa = build_hpa(object_, parsed(inherited_), metrics_, frozen_);
  hpa.set("spec", Json(hpa["spec"]).set("minReplicas", bounds_.least).set("maxReplicas", bounds_.most));
  const size_t wish = hash_of(hpa.dump());
  const Json old = current != nullptr ? parsed(current->essence) : Json();
  // A label that the object has lost looks like one that someone else has added. So any new wish is written.
  const bool same_wish = agreed_wish_ == 0 || agreed_wish_ == wish;
  if (current != nullptr && same_wish && (hash_of(current->essence) == agreed_essence_ || satisfies(old, hpa))) {
    agreed_wish_ = wish;
    error_.clear();
    // After a rename, the old one goes only now that the new one is there.
    return driver_.autoscalers_.remove_own(object_, hpa_name(object_));
  }
  Loop& loop = driver_.api_.loop();
  if (loop.now() < next_write_) return reminder_.at(next_write_);
  if (loop.now() > next_write_ + kQuiet) pause_.reset();
  writer_ = Running(loop, write(std::move(hpa), current != nullptr), [this] {
    writer_ = {};
    next_write_ = driver_.api_.loop().now() + pause_.next();
    review();
  });
}

Task<> ManagedHpa::write(Json hpa, bool exists) {
  const size_t wish = hash_of(hpa.dump());
  const ObjectName written = name();
  if (const StoredHpa* current = stored(); exists && current != nullptr) {
    hpa.set("metadata", Json(hpa["metadata"])
                            .set("resourceVersion", current->version)
                            .set("finalizers", parsed(current->essence)["metadata"]["finalizers"]));
  }
  const auto reply =
      co_await driver_.api_.call({.method = exists ? "PUT" : "POST",
                                  .path = hpa_resource().path(written.first, exists ? written.second : ""),
                                  .body = std::move(hpa)});
  if (!reply) {
    // Those two mean that the watch is about to show something new.
    if (reply.error().status == kConflict || (exists && reply.error().status == kNotFound)) co_return;
    error_ = fmt::format("cannot {} HorizontalPodAutoscaler {}: {}", exists ? "update" : "create",
                         quote(written.second), reply.error().message);
    co_return;
  }
  error_.clear();
  agreed_wish_ = wish;
  agreed_essence_ = hash_of(essence(*reply).dump());
  log::info(exists ? "updated its HPA" : "created its HPA",
            {{"kind", object_.meta.kind}, {"object", object_.meta.id()}, {"hpa", written.second}});
}

void ManagedHpa::remove() {
  wanted_ = false;
  error_.clear();
  if (driver_.autoscalers_.synced()) driver_.autoscalers_.remove_own(object_);
}

// Kubernetes lets neither of two HPAs on one target work.
void ManagedHpa::hold() {
  if (driver_.autoscalers_.foreign(object_)) remove();
}

AutoscalerState ManagedHpa::state() const {
  AutoscalerState state{.error = error_, .settled = !wanted_ && !writer_.busy()};
  for (const auto& own : driver_.autoscalers_.own(object_)) {
    const ObjectName key{object_.meta.ns, own};
    if (const std::string& error = driver_.autoscalers_.find(key)->removal_error; !error.empty())
      state.error = fmt::format("cannot delete HorizontalPodAutoscaler {}: {}", quote(own), error);
    if (!state.name.empty() && key != name()) continue;
    state.name = own;
    state.condition = driver_.stored_.at(key).condition;
    state.settled = wanted_ && key == name();
  }
  return state;
}

std::optional<Result<MetricValue>> ManagedHpa::value(std::string_view metric, Time since) {
  const auto feed = feed_();
  if (!feed) return fail(feed.error());
  const auto metrics = current_metrics(*feed);
  const auto found = std::ranges::find_if(metrics, [&](const auto& m) { return equal_ignoring_case(m.name, metric); });
  if (found == metrics.end()) return fail(Error{"it has no such metric", kNotFound});
  TriggerSet& triggers = feed->triggers;
  bool current = true;
  for (size_t i = 0; i < object_.triggers.size(); ++i) {
    if (found->trigger ? i != found->trigger : !object_.triggers[i].in_formula) continue;
    current &= triggers.runner(i).catch_up(since);
  }
  if (!current) return std::nullopt;
  const Composite source = found->trigger ? Composite{.sample = triggers.samples()[*found->trigger],
                                                      .error = triggers.runner(*found->trigger).error()}
                                          : composite_.combine(object_, triggers.samples());
  const auto value = value_of(*found, object_, source.sample, feed->target);
  if (!value) return fail("{}", source.error.empty() ? triggers.errors() : source.error);
  return MetricValue{found->name, *value};
}

}  // namespace spate
