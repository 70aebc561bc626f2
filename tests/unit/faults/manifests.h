#pragma once

#include <fmt/core.h>

#include "base/json.h"
#include "faults/app.h"

// The manifests that users apply in a simulation.
namespace spate::faults {

inline constexpr const char* kBrake = "spate-brake";
inline constexpr const char* kPaused = "autoscaling.keda.sh/paused";
inline constexpr const char* kJobLabel = "scaledjob.keda.sh/name";
inline constexpr const char* kScheduleAnnotation = "spate.sh/schedule";
// A second namespace, in which every write hangs.
inline constexpr const char* kHungNamespace = "hung";
// Recurring Schedules fire this often.
inline constexpr Duration kCronPeriod = 2min;

// Formats and parses JSON that is written with ' in place of ".
template <class... Args>
Json json(fmt::format_string<Args...> format, Args&&... args) {
  std::string text = fmt::format(format, std::forward<Args>(args)...);
  std::ranges::replace(text, '\'', '"');
  return Json::parse(text).value();
}

// The app's ScaledObject or ScaledJob.
Json scaling_manifest(const App& app, int maximum);
Json authentication_manifest(const App& app);
Json secret_manifest(const App& app);
Json deployment_manifest(const std::string& name, int replicas, const char* ns);
// The app's Deployment.
Json target_manifest(const App& app, int replicas);
// A ScaledObject in kHungNamespace whose trigger is always active.
Json hung_manifest(const std::string& name);
// Adds the target and the time to `spec`. If `at` is empty, the Schedule fires every kCronPeriod.
Json schedule_manifest(const std::string& name, const App& app, std::optional<WallTime> at, Json spec);

// Builds a ScaledJob's `jobTargetRef`. `image_of` reads the image back from that, or from a Job's spec.
Json job_template(const std::string& image);
std::string image_of(JsonView job_spec);

}  // namespace spate::faults
