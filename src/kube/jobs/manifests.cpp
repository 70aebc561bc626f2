// Builds the manifests of a ScaledJob's Jobs, and reads the state and the failures of Jobs and pods from theirs.
#include "kube/jobs/manifests.h"

#include <algorithm>
#include <csignal>

#include "base/text.h"
#include "engine/ports/pod_lifecycle.h"
#include "engine/telemetry/health_text.h"
#include "kube/cache/pod_status.h"
#include "kube/client/resource.h"
#include "policy/jobs/rollout.h"

namespace spate {
namespace {

using Kind = Incident::Kind;

constexpr std::string_view kGeneration = "scaledjob.keda.sh/generation";
constexpr std::string_view kTemplateHash = "spate.sh/template-hash";
constexpr std::string_view kSchedule = "spate.sh/schedule";
constexpr size_t kLongestMessage = 1000;

std::string shortened(std::string_view message) {
  return message.size() > kLongestMessage ? abridge(message) : std::string(message);
}

std::string message_of(JsonView part) { return shortened(part["message"].text()); }

Json pod_template(const ScaledJob& object) {
  const JsonView written = object.job_spec["template"];
  Json metadata = written["metadata"];
  metadata.set("labels", Json(metadata["labels"]).set(kScaledJobLabel, object.meta.name));
  Json spec = written["spec"];
  spec.set("restartPolicy", spec["restartPolicy"].string("OnFailure"));
  return Json(written).set("metadata", std::move(metadata)).set("spec", std::move(spec));
}

void read_exit(const ContainerStatus& container, const ContainerExit& exit, std::vector<Incident>& found) {
  using Role = ContainerStatus::Role;
  const bool stopped =
      (exit.code == kEndedBySignal + SIGTERM || exit.code == kEndedBySignal + SIGKILL) && exit.reason != "OOMKilled";
  if ((container.role != Role::regular && exit.code == 0) || (container.role == Role::sidecar && stopped)) return;
  // Identifies one run of the container, which appears first in `state` and later in `lastState`.
  const std::string run =
      exit.id.empty() ? fmt::format("{} {} {}", format_rfc3339(exit.started), format_rfc3339(exit.finished), exit.code)
                      : std::string(exit.id);
  found.push_back({.kind = exit.code == 0 ? Kind::succeeded : Kind::failed,
                   .key = fmt::format("{} {}", container.name, run),
                   .container = std::string(container.name),
                   .exit_code = exit.code,
                   .reason = std::string(exit.reason),
                   .message = shortened(exit.message),
                   .at = exit.finished,
                   .restarts = container.restarts});
}

// Once the work is over, the kubelet stops the sidecars, and ignores their exit codes.
bool work_is_over(JsonView pod, const std::vector<ContainerStatus>& containers) {
  const auto phase = pod["status"]["phase"].text();
  const auto has_work_left = [](const ContainerStatus& container) {
    return container.role == ContainerStatus::Role::regular && !container.exit;
  };
  return phase == "Failed" || phase == "Succeeded" ||
         (phase == "Running" && std::ranges::none_of(containers, has_work_left));
}

void read_container(const ContainerStatus& container, bool is_over, std::vector<Incident>& found) {
  const bool was_stopped = is_over && container.role == ContainerStatus::Role::sidecar;
  if (container.last_exit) read_exit(container, *container.last_exit, found);
  if (container.exit && !was_stopped) read_exit(container, *container.exit, found);
  if (!container.cannot_start()) return;
  // The key omits the reason, because ErrImagePull and ImagePullBackOff alternate and are one incident.
  found.push_back({.kind = Kind::cannot_start,
                   .key = fmt::format("{} waits", container.name),
                   .container = std::string(container.name),
                   .reason = std::string(container.waiting_reason),
                   .message = shortened(container.waiting_message)});
}

bool has_failed(const ContainerStatus& container) {
  return container.role == ContainerStatus::Role::regular && container.exit && container.exit->code != 0;
}

bool is_being_created(const ContainerStatus& container) {
  return !container.waiting_reason.empty() && !container.cannot_start() && !container.last_exit;
}

bool is_kill_at(WallTime grace_ends_at, const Incident& incident) {
  const ContainerExit exit{.code = incident.exit_code.value_or(0), .reason = incident.reason, .finished = incident.at};
  return exit.is_kill_at(grace_ends_at);
}

// Finds the incidents in one pod's status. `read_pod` completes their keys and times.
std::vector<Incident> incidents_in(JsonView pod, const std::vector<ContainerStatus>& containers) {
  const JsonView status = pod["status"];
  std::vector<Incident> found;
  const bool is_over = work_is_over(pod, containers);
  for (const ContainerStatus& container : containers) read_container(container, is_over, found);
  if (const auto held = condition_of(pod, "PodScheduled", "False"); held["reason"].text() == kUnschedulable)
    found.push_back({Kind::cannot_start, "unschedulable", {}, {}, std::string(kUnschedulable), message_of(held)});
  // An evicted pod's containers end before its phase does.
  const bool evicted = std::ranges::any_of(containers, has_failed) && !condition_of(pod, "DisruptionTarget").is_null();
  if (!evicted && status["phase"].text() != "Failed") return found;

  // A cause that ended the whole pod, such as an eviction, explains its containers' exits, and is reported instead.
  const JsonView cause = status["reason"].is_string() ? status : condition_of(pod, "DisruptionTarget");
  const auto last = std::ranges::find(found.rbegin(), found.rend(), Kind::failed, &Incident::kind);
  if (cause.is_null() && last != found.rend()) return found;
  Incident whole = last != found.rend() ? *last : Incident();
  whole.key = "failed";
  whole.reason = cause["reason"].string();
  whole.message = message_of(cause);
  return {std::move(whole)};
}

}  // namespace

Json job_manifest(const ScaledJob& object, const std::string& name) {
  const ObjectMeta& meta = object.meta;
  Json labels = Json::object({{"app.kubernetes.io/name", meta.name},
                              {"app.kubernetes.io/part-of", meta.name},
                              {"app.kubernetes.io/version", SPATE_VERSION},
                              {"app.kubernetes.io/managed-by", "spate"}});
  for (const auto& [key, value] : object.job_labels) labels.set(key, value);
  Json annotations;
  for (const auto& [key, value] : object.job_annotations) annotations.set(key, value);
  if (const std::string hash = template_hash(object); !hash.empty()) annotations.set(kTemplateHash, hash);
  return Json::object(
      {{"apiVersion", "batch/v1"},
       {"kind", "Job"},
       {"metadata", Json::object({{"name", name},
                                  {"labels", labels.set(kScaledJobLabel, meta.name)},
                                  {"annotations", annotations.set(kGeneration, std::to_string(object.generation))},
                                  {"ownerReferences", Json::array({controller_reference(meta)})}})},
       {"spec", Json(object.job_spec).set("template", pod_template(object))}});
}

Json prepared_job_manifest(const ScaledJob& object, const std::string& name, const ObjectMeta& schedule) {
  Json job = job_manifest(object, name);
  Json metadata = job["metadata"];
  metadata.set("labels", Json(metadata["labels"]).erase(kScaledJobLabel));
  metadata.set("annotations", Json(metadata["annotations"]).set(kSchedule, schedule.name));
  metadata.set("ownerReferences", Json::array({reference_to(schedule)}));
  job.set("metadata", std::move(metadata));
  job.set("spec", Json(job["spec"]).set("suspend", true));
  return job;
}

Json launch_patch(const ScaledJob& object, const std::string& uid) {
  const Json metadata = Json::object({{"uid", uid},
                                      {"labels", Json::object({{kScaledJobLabel, object.meta.name}})},
                                      {"ownerReferences", Json::array({controller_reference(object.meta)})}});
  Json patch = Json::object({{"metadata", metadata}});
  // A template that is suspended is waiting for a queueing system, such as Kueue.
  if (!object.job_spec["suspend"].boolean().value_or(false)) patch.set("spec", Json::object({{"suspend", false}}));
  return patch;
}

JobView read_job(JsonView job) {
  const JsonView metadata = job["metadata"];
  const JsonView complete = condition_of(job, "Complete");
  const JsonView failed = condition_of(job, "Failed");
  const JsonView failing = failed.is_null() ? condition_of(job, "FailureTarget") : failed;
  return {
      .name = metadata["name"].string(),
      .uid = metadata["uid"].string(),
      .generation = parse_integer(metadata["annotations"][kGeneration].text()),
      .template_hash = metadata["annotations"][kTemplateHash].string(),
      .deleting = !metadata["deletionTimestamp"].is_null(),
      .outcome = !complete.is_null() ? JobView::Outcome::succeeded
                 : !failed.is_null() ? JobView::Outcome::failed
                                     : JobView::Outcome::none,
      .created = time_of_stamp(metadata["creationTimestamp"]),
      .finished = time_of_stamp(complete.is_null() ? failing["lastTransitionTime"] : job["status"]["completionTime"]),
      .failure_reason = failing["reason"].string(),
      .failure_message = message_of(failing),
      .scheduled = metadata["annotations"][kSchedule].is_string()};
}

JobPod read_pod(JsonView pod) {
  const JsonView metadata = pod["metadata"];
  const JsonView job = owner_of(pod, "Job");
  const auto phase = pod["status"]["phase"].text();
  const std::vector<ContainerStatus> containers = read_containers(pod);
  // Despite its name, this stamp is the end of the grace period.
  const WallTime grace_ends_at = time_of_stamp(metadata["deletionTimestamp"]);
  JobPod view{.name = metadata["name"].string(),
              .job = job["name"].string(metadata["labels"]["job-name"].text()),
              .job_uid = job["uid"].string(),
              .container = pod["spec"]["containers"].at(0)["name"].string(),
              .started = phase == "Running" || phase == "Succeeded",
              .deleting = !metadata["deletionTimestamp"].is_null(),
              .live = phase == "Pending" || phase == "Running",
              .incidents = incidents_in(pod, containers)};
  const auto runs = [](const ContainerStatus& container) { return container.running_since.has_value(); };
  if (view.deleting && view.live && std::ranges::any_of(containers, runs)) view.grace_ends_at = grace_ends_at;
  if (phase == "Pending" && !containers.empty() && std::ranges::all_of(containers, is_being_created))
    view.creating_since = time_of_stamp(pod["status"]["startTime"]);
  for (const auto item : pod["status"]["conditions"].items()) {
    if (item["status"].text() == "True") view.conditions.push_back(item["type"].string());
  }
  for (Incident& incident : view.incidents) {
    incident.key = metadata["uid"].string() + " " + incident.key;
    incident.killed = view.deleting && is_kill_at(grace_ends_at, incident);
    incident.at = std::max(incident.at, time_of_stamp(metadata["creationTimestamp"]));
  }
  return view;
}

Incident read_refusal(JsonView event) {
  return {.kind = Kind::cannot_start,
          .key = event["involvedObject"]["uid"].string() + " refused",
          .reason = event["reason"].string(),
          .message = message_of(event),
          .at = time_of_stamp(event["metadata"]["creationTimestamp"])};
}

JsonView owner_of(JsonView object, std::string_view kind) {
  return find_by(object["metadata"]["ownerReferences"], "kind", kind);
}

}  // namespace spate
