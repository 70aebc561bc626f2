// Works out what `spate run` should be running from its manifest files. An object with errors keeps its last version.

#include "local/files/desired_state.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "engine/file_store.h"
#include "spec/fields/fields.h"
#include "validate/check.h"
#include "validate/gateway_rules.h"

namespace spate {
namespace {

constexpr std::string_view kAppsVersion = "apps/v1";
const std::vector<std::string> kWorkloadKinds{"Deployment", "StatefulSet", "ReplicaSet"};
const std::vector<std::string> kKindsNotRun{"CronJob", "DaemonSet", "Job", "Pod"};

bool is_among(const std::string& word, const std::vector<std::string>& words) {
  return std::ranges::count(words, word) > 0;
}
bool is_workload(const ObjectKey& key) { return key.api_version == kAppsVersion && is_among(key.kind, kWorkloadKinds); }
bool is_error(const FileProblem& found) { return found.problem.severity == Severity::error; }

// Finds mistakes in a workload's apiVersion, kind or name. Such a typo must not be taken for the workload's removal.
Problems identity_problems(const Manifest& manifest) {
  Problems problems;
  const ObjectKey& key = manifest.key;
  if (manifest.problems.has_errors()) return problems;
  if (is_workload(key)) {
    if (key.name.empty()) problems.error("metadata.name", "is required", "give the workload a name");
  } else if (is_among(key.kind, kKindsNotRun)) {
    problems.warning("kind", "spate run does not run a " + key.kind,
                     "use a ScaledJob, or one of " + join(kWorkloadKinds, ", "));
  } else if (manifest.json["spec"]["template"].is_null()) {
    return problems;
  } else if (is_among(key.kind, kWorkloadKinds)) {
    problems.error("apiVersion", quote(key.api_version) + " is not a version that spate run knows",
                   fmt::format("write apiVersion: {}", kAppsVersion));
  } else if (nearest(key.kind, kWorkloadKinds)) {
    problems.error("kind", "unknown kind " + quote(key.kind), suggest(key.kind, kWorkloadKinds, ""));
  }
  return problems;
}

// Whether the file is so broken that an object may be written in it and yet not be recognised.
bool may_hide_objects(const LoadedFile& file) {
  const auto hides_identity = [](const Problem& problem) {
    return problem.severity == Severity::error &&
           is_among(problem.field, {"", "apiVersion", "kind", "metadata", "metadata.name", "metadata.namespace"});
  };
  return file.content->manifests.empty() || std::ranges::any_of(file.content->problems, is_error) ||
         std::ranges::any_of(file.content->manifests, [&](const Manifest& manifest) {
           return std::ranges::any_of(manifest.problems.all(), hides_identity) ||
                  identity_problems(manifest).has_errors();
         });
}

PlannedWorkload plan_workload(const Manifest& manifest, ObjectStore& store, Problems& problems) {
  const Fields spec(manifest.json["spec"], "spec", problems);
  require_unquoted_integer(spec, "replicas");
  return {.pod = plan_pod(store, manifest.key.ns, spec["template"], "spec.template", problems),
          .replicas = spec.count("replicas").value_or(1),
          .strategy = parse_rollout_strategy(manifest.key.kind, spec, problems)};
}

// Rejects a new template whose program does not exist, so that a typo does not stop processes that are working.
void check_replacement(const PodPlan& old, const PodPlan& next, Problems& problems) {
  const auto exists = [](const ContainerPlan& container) { return program_exists(container.launch); };
  if (next == old || !std::ranges::all_of(old.containers, exists)) return;
  for (const ContainerPlan& container : next.containers) {
    if (exists(container)) continue;
    problems.error(container.field + ".command",
                   quote(container.program) + " is not a program that can be started here",
                   "check its spelling, its permissions, PATH and workingDir, then save the file again");
  }
}

// Builds one DesiredState from the previous state and the files.
class Revision {
 public:
  explicit Revision(const DesiredState& before) : before_(before), next_{.scheduler = before.scheduler} {
    for (const Manifest& manifest : before.manifests) last_good_[manifest.key] = &manifest;
  }

  DesiredState make(const std::vector<LoadedFile>& files, const SourceCatalog& catalog) && {
    gather(files);
    check(catalog);
    check_services(catalog);
    fall_back();
    plan_workloads();
    plan_scaled_jobs();
    fall_back();
    for (const Manifest& manifest : next_.manifests) {
      if (is_schedule(manifest.key)) next_.schedules.push_back(schedule_of(manifest));
      if (!is_scaled_object(manifest.key)) continue;
      ScaledObject object = scaled_object_of(manifest);
      if (next_.workloads.contains(object.target)) next_.scaled_objects.push_back(std::move(object));
    }
    ServiceInputs inputs{next_.manifests, next_.refused, next_.scaled_objects, {}, catalog, store_};
    for (auto& [key, workload] : next_.workloads) inputs.workloads[key] = &workload.pod;
    next_.services = plan_services(inputs, before_.services, next_.problems);
    return std::move(next_);
  }

 private:
  // Collects the manifests of all files, and keeps the old objects that a broken or empty file may be hiding.
  void gather(const std::vector<LoadedFile>& files) {
    std::map<std::string, const ManifestFile*> broken_files;
    for (const LoadedFile& file : files) {
      for (const FileProblem& problem : file.content->problems) report(problem);
      for (const Manifest& manifest : file.content->manifests) {
        if (is_schedule(manifest.key) && !next_.scheduler) {
          report(manifest.locate({"", "is ignored, because the scheduler is disabled",
                                  "start spate run without --scheduler=false", Severity::warning}));
          continue;
        }
        next_.manifests.push_back(manifest);
        present_.insert(manifest.key);
      }
      if (may_hide_objects(file)) broken_files[file.path] = file.content.get();
    }
    std::set<std::string> emptied;
    for (const Manifest& old : before_.manifests) {
      const auto file = broken_files.find(old.file);
      if (file == broken_files.end() || !present_.insert(old.key).second) continue;
      keep(old);
      if (file->second->manifests.empty() && file->second->problems.empty()) emptied.insert(old.file);
    }
    for (const auto& path : emptied) {
      report({.file = path,
              .problem = {.cause = "is suddenly empty", .fix = "restore it, or restart spate to drop its objects"}});
    }
  }

  void check(const SourceCatalog& catalog) {
    store_.replace(next_.manifests);
    for (const FileProblem& problem : check_manifests(next_.manifests, catalog, store_)) report(problem);
    for (const Manifest& manifest : next_.manifests) {
      report(manifest, identity_problems(manifest));
      if (is_scaled_object(manifest.key)) check_scale_target(manifest, scaled_object_of(manifest).target);
      if (is_schedule(manifest.key)) check_target_exists(manifest, schedule_of(manifest).target, "spec.targetRef.name");
    }
  }

  // A mistake in a Service is an error only if a trigger names the Service, or if an edit made the mistake.
  void check_services(const SourceCatalog& catalog) {
    std::set<ObjectKey> named;
    for (const Manifest& manifest : next_.manifests) {
      if (!is_scaled_object(manifest.key)) continue;
      const ScaledObject object = scaled_object_of(manifest);
      for (const TriggerSpec& trigger : object.triggers)
        named.insert({"v1", "Service", manifest.key.ns, routed_service(catalog, trigger)});
    }
    for (const Manifest& manifest : next_.manifests) {
      if (!is_service(manifest.key)) continue;
      Problems problems;
      parse_local_service(manifest.json, problems);
      const auto old = last_good_.find(manifest.key);
      const bool is_edit = old != last_good_.end() && old->second->json != manifest.json;
      for (Problem problem : problems.all()) {
        if (!named.contains(manifest.key) && !is_edit) problem.severity = Severity::warning;
        report(manifest.locate(std::move(problem)));
      }
    }
  }

  void check_scale_target(const Manifest& manifest, const ObjectKey& target) {
    if (target.name.empty() || is_workload(target))
      return check_target_exists(manifest, target, "spec.scaleTargetRef.name");
    report(manifest.locate({"spec.scaleTargetRef",
                            fmt::format("spate run cannot run {} ({})", target.text(), target.api_version),
                            fmt::format("name one of {} in {}", join(kWorkloadKinds, ", "), kAppsVersion)}));
  }

  void check_target_exists(const Manifest& manifest, const ObjectKey& target, std::string field) {
    if (target.name.empty() || present_.contains(target)) return;
    std::vector<std::string> names;
    for (const ObjectKey& key : present_) {
      if (key.kind == target.kind && key.ns == target.ns) names.push_back(key.name);
    }
    report(manifest.locate({std::move(field), target.text() + " is not in the files",
                            suggest(target.name, names, "add it, or name its file on the command line too")}));
  }

  // Drops each manifest that has errors, and puts its last valid version, if there is one, in its place.
  void fall_back() {
    std::set<ObjectKey> taken;
    std::set<ObjectKey> refused;
    std::erase_if(next_.manifests, [&](const Manifest& manifest) {
      const bool faulty = faulty_.contains({manifest.file, manifest.locate({}).object});
      if (faulty && refused.insert(manifest.key).second) next_.refused.push_back(manifest);
      return faulty || !taken.insert(manifest.key).second;
    });
    for (const ObjectKey& key : refused) {
      const auto old = last_good_.find(key);
      if (!taken.contains(key) && old != last_good_.end()) keep(*old->second);
    }
    faulty_.clear();
    store_.replace(next_.manifests);
  }

  void keep(const Manifest& old) {
    next_.manifests.push_back(old);
    next_.outdated.insert(old.key);
  }

  void plan_workloads() {
    for (const Manifest& manifest : next_.manifests) {
      if (!is_workload(manifest.key)) continue;
      Problems problems;
      PlannedWorkload workload = plan_workload(manifest, store_, problems);
      const auto old = before_.workloads.find(manifest.key);
      const bool known = old != before_.workloads.end();
      if (known && !problems.has_errors()) check_replacement(old->second.pod, workload.pod, problems);
      report(manifest, problems);
      if (!problems.has_errors()) {
        next_.workloads[manifest.key] = std::move(workload);
      } else if (known) {
        next_.workloads.insert(*old);
      }
    }
  }

  void plan_scaled_jobs() {
    for (const Manifest& manifest : next_.manifests) {
      if (manifest.key.api_version != kKedaApiVersion || manifest.key.kind != "ScaledJob") continue;
      Problems problems;
      const auto found = before_.scaled_jobs.find(manifest.key);
      const LocalScaledJob* old = found == before_.scaled_jobs.end() ? nullptr : &found->second;
      LocalScaledJob planned = plan_scaled_job(manifest.json, old, store_, problems);
      if (old != nullptr && !problems.has_errors()) check_replacement(old->plan->pod, planned.plan->pod, problems);
      report(manifest, problems);
      if (!problems.has_errors()) {
        next_.scaled_jobs[manifest.key] = std::move(planned);
      } else if (old != nullptr) {
        next_.scaled_jobs.insert(*found);
      }
    }
  }

  void report(const Manifest& manifest, const Problems& problems) {
    for (const Problem& problem : problems.all()) report(manifest.locate(problem));
  }

  void report(const FileProblem& problem) {
    if (is_error(problem)) faulty_.insert({problem.file, problem.object});
    next_.problems.push_back(problem);
  }

  const DesiredState& before_;
  std::map<ObjectKey, const Manifest*> last_good_;
  DesiredState next_;
  std::set<ObjectKey> present_;
  // The file and object of each error since the last `fall_back`.
  std::set<std::pair<std::string, std::string>> faulty_;
  FileStore store_{FileStore::Mode::running};
};

}  // namespace

bool is_scaled_object(const ObjectKey& key) { return key.api_version == kKedaApiVersion && key.kind == "ScaledObject"; }

ScaledObject scaled_object_of(const Manifest& manifest) {
  Problems already_reported;
  return parse_scaled_object(manifest.json, already_reported);
}

ScaledJob scaled_job_of(const Manifest& manifest) {
  Problems already_reported;
  return parse_scaled_job(manifest.json, already_reported);
}

Schedule schedule_of(const Manifest& manifest) {
  Problems already_reported;
  return parse_schedule(manifest.json, already_reported);
}

int64_t DesiredState::count_errors() const { return std::ranges::count_if(problems, is_error); }

bool DesiredState::can_run() const {
  return !scaled_objects.empty() || !scaled_jobs.empty() ||
         std::ranges::any_of(workloads, [](const auto& entry) { return entry.second.replicas > 0; });
}

DesiredState next_desired_state(const DesiredState& before, const std::vector<LoadedFile>& files,
                                const SourceCatalog& catalog) {
  return Revision(before).make(files, catalog);
}

}  // namespace spate
