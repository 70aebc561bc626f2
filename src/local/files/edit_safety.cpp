#include "local/files/edit_safety.h"

#include <algorithm>
#include <set>

namespace spate {
namespace {

bool is_secret_or_config_map(const ObjectKey& key) {
  return key.api_version == "v1" && (key.kind == "Secret" || key.kind == "ConfigMap");
}

// Whether every field and list item of `before` still exists in `after`, whatever its value.
bool keeps_every_field(JsonView before, JsonView after) {
  if (before.is_null()) return true;
  const std::vector<JsonView> items = before.items();
  for (size_t index = 0; index < items.size(); ++index) {
    if (!keeps_every_field(items[index], after.at(index))) return false;
  }
  return !after.is_null() && std::ranges::all_of(before.members(), [&](const auto& member) {
    return keeps_every_field(member.second, after[member.first]);
  });
}

// Whether the only difference is that one-line values were replaced by other one-line values. A value of several lines
// may have been cut off after any of its lines, so only a one-line value is sure to be complete.
bool only_replaces_lines(JsonView before, JsonView after) {
  if (before == after) return true;
  if (!after.is_object())
    return !before.is_null() && !before.text().contains('\n') && after.is_string() && !after.text().contains('\n');
  const auto members = after.members();
  return members.size() == before.members().size() && std::ranges::all_of(members, [&](const auto& member) {
           return only_replaces_lines(before[member.first], member.second);
         });
}

// Each `stops_nothing` tells whether the edit from `before` to `after` leaves every running worker alone.
bool stops_nothing(const PlannedWorkload& before, const PlannedWorkload& after, bool autoscaled) {
  return (autoscaled || after.replicas >= before.replicas) && after.pod.grace >= before.pod.grace &&
         after.strategy == before.strategy &&
         std::ranges::equal(before.pod.containers, after.pod.containers, {}, &ContainerPlan::definition,
                            &ContainerPlan::definition);
}

// Reverts in `after` each change that can only keep or add replicas. The edit is safe if nothing else differs.
bool stops_nothing(const ScaledObject& before, ScaledObject after) {
  after.min_replicas = std::min(after.min_replicas, before.min_replicas);
  after.max_replicas = std::min(after.max_replicas, before.max_replicas);
  after.cooldown = std::min(after.cooldown, before.cooldown);
  after.sets_cooldown = after.sets_cooldown && before.sets_cooldown;
  // A shorter wait target asks for more replicas. A first one may remove some, and so may any change of the item time.
  if (after.annotations.target_wait > 0s)
    after.annotations.target_wait = std::max(after.annotations.target_wait, before.annotations.target_wait);
  after.polling_interval = before.polling_interval;
  for (const auto flag : {&Annotations::paused, &Annotations::scale_in_paused, &Annotations::force_activation})
    after.annotations.*flag = after.annotations.*flag && before.annotations.*flag;
  if (after.triggers.size() > before.triggers.size()) after.triggers.resize(before.triggers.size());
  return after == before;
}

bool stops_nothing(const Schedule& before, Schedule after) {
  if (!before.floor && !after.ceiling) return true;
  after.floor = std::min(after.floor, before.floor);
  after.duration = after.ceiling ? after.duration : std::min(after.duration, before.duration);
  if (after.ceiling > before.ceiling && before.ceiling) after.ceiling = before.ceiling;
  return after == before;
}

// Judges whether the edits between two desired states are safe to apply at once, one object at a time.
class EditJudge {
 public:
  EditJudge(const DesiredState& before, const DesiredState& next, const std::vector<LoadedFile>& files)
      : before_(before), next_(next) {
    for (const LoadedFile& file : files) {
      if (!file.content->manifests.empty()) last_in_file_[file.content->manifests.back().key] = &file;
    }
    for (const ScaledObject& object : next.scaled_objects) autoscaled_.insert(object.target);
  }

  bool is_safe_to_add(const Manifest& added) const {
    if (is_scaled_object(added.key)) return !before_.workloads.contains(scaled_object_of(added).target);
    if (is_schedule(added.key) && schedule_of(added).ceiling) return false;
    // A process that starts with only some of its variables would never be restarted to get the rest.
    return is_secret_or_config_map(added.key) ? !last_in_file_.contains(added.key) : !may_end_in_mid_line(added.key);
  }

  bool is_safe_to_change(const Manifest& old, const Manifest& edited) const {
    const ObjectKey& key = edited.key;
    // Even a missing upper limit does harm: extra replicas that start without it are stopped when it returns.
    if (!keeps_every_field(old.json, edited.json)) return false;
    if (is_scaled_object(key)) return stops_nothing(scaled_object_of(old), scaled_object_of(edited));
    if (is_service(key)) return old.json["spec"] == edited.json["spec"];
    if (may_end_in_mid_line(key)) return false;
    if (before_.workloads.contains(key) && next_.workloads.contains(key))
      return stops_nothing(before_.workloads.at(key), next_.workloads.at(key), autoscaled_.contains(key));
    if (is_schedule(key)) return stops_nothing(schedule_of(old), schedule_of(edited));
    if (is_secret_or_config_map(key)) return !last_in_file_.contains(key) || only_replaces_lines(old.json, edited.json);
    return !next_.scaled_jobs.contains(key) || old.json["spec"]["jobTargetRef"] == edited.json["spec"]["jobTargetRef"];
  }

 private:
  bool may_end_in_mid_line(const ObjectKey& key) const {
    const auto file = last_in_file_.find(key);
    return file != last_in_file_.end() && !file->second->ends_with_newline;
  }

  const DesiredState& before_;
  const DesiredState& next_;
  std::map<ObjectKey, const LoadedFile*> last_in_file_;  // Only a file's last object can have been cut short.
  std::set<ObjectKey> autoscaled_;
};

}  // namespace

std::optional<ObjectKey> find_risky_edit(const DesiredState& before, const DesiredState& next,
                                         const std::vector<LoadedFile>& files) {
  const EditJudge judge(before, next, files);
  std::map<ObjectKey, const Manifest*> unmatched;
  for (const Manifest& manifest : before.manifests) unmatched[manifest.key] = &manifest;
  for (const Manifest& manifest : next.manifests) {
    const auto old = unmatched.extract(manifest.key);
    if (old && old.mapped()->json == manifest.json) continue;
    if (old ? !judge.is_safe_to_change(*old.mapped(), manifest) : !judge.is_safe_to_add(manifest)) return manifest.key;
  }
  if (!unmatched.empty()) return unmatched.begin()->first;
  // A new Service or trigger may restart the replicas, to give each its own port.
  for (const auto& [key, workload] : next.workloads) {
    const auto old = before.workloads.find(key);
    if (old != before.workloads.end() &&
        !std::ranges::equal(old->second.pod.containers, workload.pod.containers, &ContainerPorts::suffice_for,
                            &ContainerPlan::ports, &ContainerPlan::ports))
      return key;
  }
  return std::nullopt;
}

bool is_still_being_written(const std::vector<LoadedFile>& earlier, const std::vector<LoadedFile>& later) {
  const auto is_same_object = [](const Manifest& a, const Manifest& b) {
    return a.key == b.key && (is_secret_or_config_map(a.key) ? only_replaces_lines(a.json, b.json) : a.json == b.json);
  };
  return !std::ranges::equal(earlier, later, [&](const LoadedFile& a, const LoadedFile& b) {
    if (a.content == b.content) return true;
    if (a.path != b.path || !b.content->problems.empty()) return false;
    // Without a final newline, a changed value may be the old value with more of it written.
    if (!b.ends_with_newline)
      return std::ranges::equal(a.content->manifests, b.content->manifests, {}, &Manifest::json, &Manifest::json);
    return std::ranges::equal(a.content->manifests, b.content->manifests, is_same_object);
  });
}

}  // namespace spate
