#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>

#include "base/result.h"
#include "base/service_locator.h"
#include "base/task.h"
#include "engine/ports/trigger_traits.h"
#include "policy/readings/reading.h"
#include "spec/objects/object_meta.h"
#include "spec/params/params.h"

namespace spate {

// The Source interface, through which the engine reads a trigger of any type, and what a source is given.

// What a trigger needs to know of the ScaledObject or ScaledJob that it belongs to.
struct TriggerOwner {
  ObjectMeta meta;
  ObjectKey target;           // A ScaledObject's scale target. Empty for a ScaledJob.
  Json pod_template;          // A ScaledJob's pod template. Null for a ScaledObject.
  std::string env_container;  // `envSourceContainerName`. Empty for the first container.
  std::optional<Duration> polling_interval;
  // The target is never deactivated, so its triggers set the count even while they are inactive.
  bool always_runs = false;
  // One of its triggers can tell whether a running target has traffic: see `TriggerTraits::measures_traffic`.
  bool measures_traffic = false;
  // The object's wait target, rounded up, or zero if it has none. It has 32 bits, so that it takes no extra memory.
  std::chrono::duration<int32_t> target_wait{};

  // A source always puts in `Reading::queue` what its usual request tells. If this is true, it also asks for more.
  bool has_wait_target() const { return target_wait > 0s; }
  bool operator==(const TriggerOwner&) const = default;
};

// What a source is given when it starts. `owner` and `trigger` outlive the source.
struct SourceContext {
  ServiceLocator& services;
  const TriggerOwner& owner;
  const TriggerSpec& trigger;
  // The source calls this to ask for a read, because the value may have changed. It is cheap, and safe to call at any
  // rate from the event loop's thread.
  std::function<void()> changed;
};

struct Metering;
class ServiceRoute;
class WorkerProbe;

// Measures one trigger, such as the length of a queue. KEDA calls this a scaler. Each trigger type implements it.
//
// The engine calls `declare` and `check`, and then, if the trigger is to run, `start` once and `read` repeatedly. The
// engine does the polling, never has two reads under way, and cancels a read before it destroys the source.
class Source {
 public:
  virtual ~Source() = default;

  // Lists the parameters, and the members that their values are stored in.
  virtual void declare(Params& params) = 0;
  // Checks rules that involve several parameters, once all have been parsed. Does no I/O.
  virtual void check(Params& /*params*/) {}

  // Adjusts the traits that depend on the parameters. Called after `check`.
  virtual void refine(TriggerTraits& /*traits*/) const {}

  // Takes shared connections from `context.services`. It does not connect yet: the first read does.
  virtual Result<> start(const SourceContext& context) = 0;
  // An error needs only the cause, because the engine adds the type and `describe()`. A value that cannot be found out
  // is an error, never a zero.
  virtual Task<Result<Reading>> read() = 0;

  // The server and what is read there, for messages: `10.0.0.5:6379 key "jobs"`. Never a secret.
  virtual std::string describe() const = 0;
  // Sources with the same text are polled at the same instant, so that their reads can be shared.
  virtual std::string poll_group() const { return describe(); }
  // True while every change is announced through `changed`, so that polling is only a safety net.
  virtual bool pushes() const { return false; }
  // The default polling interval, if these parameters call for another than `SourceType::interval`.
  virtual std::optional<Duration> interval() const { return std::nullopt; }
  // The account whose bill or quota the reads count against, or null if there is none. Valid after `start`.
  virtual const Metering* metering() const { return nullptr; }
  // The way to ask which workers are busy before a scale-in, or null if this source cannot tell. Valid after `start`.
  virtual std::shared_ptr<WorkerProbe> worker_probe() { return nullptr; }
  // The route that must hold connections before the target goes to zero, or null if there is none. Valid after `start`.
  virtual std::shared_ptr<ServiceRoute> service_route() { return nullptr; }
  // The timeout of one read, after which the engine cancels the read.
  virtual Duration read_timeout() const { return 30s; }
};

// Builds the usual reading: one metric, which is active when `value` is above `activation`.
inline Reading simple_reading(std::string metric_name, double value, double target, double activation) {
  return {.metrics = {{std::move(metric_name), value, target}}, .active = value > activation};
}

// As KEDA does, turns each of `/ . : % ( )` into a dash.
inline std::string metric_name(std::string_view text) {
  std::string name(text);
  std::ranges::replace_if(name, [](char c) { return std::string_view("/.:%()").contains(c); }, '-');
  return name;
}

// One trigger type's entry in the catalog: its documentation, its defaults and the factory of its sources.
struct SourceType {
  std::string name;
  std::string summary;    // Markdown: what it measures, and what a user should know.
  Duration interval;      // Between polls, when the manifest sets none.
  std::string tested_on;  // For the manual: "real Redis", or which stand-in the tests use and why.
  std::function<std::unique_ptr<Source>()> make;
  TriggerTraits traits;
};

using SourceCatalog = std::vector<SourceType>;

}  // namespace spate
