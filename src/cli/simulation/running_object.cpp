#include "cli/simulation/running_object.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "base/text.h"
#include "kube/client/resource.h"
#include "kube/schedules.h"
#include "simulate/variant.h"
#include "sources/types/catalog.h"

namespace spate {
namespace {

// A stored object as its owner would have written it.
Result<Manifest> to_manifest(Json stored) {
  stored.set("metadata", Json(stored["metadata"]).erase("managedFields")).erase("status");
  ManifestFile parsed = parse_manifests("<cluster>", stored.dump());
  if (parsed.manifests.size() != 1) return fail("the cluster's reply is no manifest");
  return std::move(parsed.manifests.front());
}

Task<Result<Manifest>> get_manifest(Api& api, std::string path) {
  CO_TRY(Json stored, co_await api.call({.path = std::move(path)}));
  co_return to_manifest(std::move(stored));
}

Task<Result<Manifest>> get_workload(Api& api, ObjectKey target) {
  CO_TRY(const Json served, co_await api.call({.path = api_root(target.api_version)}));
  for (const auto resource : served["resources"].items()) {
    if (resource["name"].text().contains('/') || !equal_ignoring_case(resource["kind"].text(), target.kind)) continue;
    co_return co_await get_manifest(
        api, Resource{target.api_version, resource["name"].string()}.path(target.ns, target.name));
  }
  co_return fail("the cluster has no such kind");
}

// A namespace with no Schedules and a cluster without their CRD come to the same.
Task<Result<>> add_schedules(Api& api, RunningObject& running) {
  const auto list = co_await api.call({.path = schedule_resource().path(running.object.key.ns)});
  if (failed_with(list, ErrorKind::not_found)) co_return {};
  if (!list) co_return fail(list.error());
  for (const auto item : (*list)["items"].items()) {
    CO_TRY(Manifest schedule, to_manifest(item));
    running.manifests.push_back(std::move(schedule));
  }
  co_return {};
}

Task<Result<>> read_from_cluster(Api& api, ObjectKey key, RunningObject& running) {
  auto object = co_await get_manifest(api, keda_resource(to_lower(key.kind) + "s").path(key.ns, key.name));
  if (!object) co_return fail("cannot read {}: {}", key.text(), object.error().message);
  CO_TRY(running.object, simulate::choose_manifest({std::move(*object)}, "the cluster", "", source_catalog()));
  if (const auto added = co_await add_schedules(api, running); !added)
    running.warnings.push_back(
        fmt::format("Schedules are left out, as they cannot be listed: {}.", added.error().message));
  if (key.kind != "ScaledObject") co_return {};
  Problems checked_already;
  const ObjectKey target = parse_scaled_object(running.object.json, checked_already).target;
  auto workload = co_await get_workload(api, target);
  if (workload) {
    running.manifests.push_back(std::move(*workload));
  } else {
    running.warnings.push_back(fmt::format("Cannot read {}: {}. Give its grace period with --grace.", target.text(),
                                           workload.error().message));
  }
  co_return {};
}

Result<> read_from_files(const ObjectKey& key, RunningObject& running) {
  for (const std::string& file : running.files) {
    TRY(auto manifests, simulate::load_all_manifests(file));
    std::ranges::move(manifests, std::back_inserter(running.manifests));
  }
  const auto found = std::ranges::find(running.manifests, key, &Manifest::key);
  if (found == running.manifests.end()) return fail("{} is no longer in the files of `spate run`", key.text());
  TRY(running.object, simulate::choose_manifest({*found}, found->file, "", source_catalog()));
  return {};
}

}  // namespace

Task<Result<RunningObject>> read_running_object(const StatusQuery& query, Json row) {
  const ObjectKey key{std::string(kKedaApiVersion), row["kind"].string(), row["namespace"].string(),
                      row["name"].string()};
  const auto info = co_await query.provider.ask_process(row, "info");
  RunningObject running;
  if (info && (*info)["pace"].text() == "keda") running.pace = Pace::keda;
  if (query.cluster != nullptr) {
    CO_TRY_VOID(co_await read_from_cluster(query.cluster->api, key, running));
    co_return running;
  }
  if (!info) co_return fail(info.error());
  for (const auto file : (*info)["files"].items()) running.files.push_back(file.string());
  if (running.files.empty()) {
    co_return fail(
        "that spate does not show its manifests: leave out --server to read them from the cluster, or give "
        "a FILE and the trace of `spate record` with --load");
  }
  CO_TRY_VOID(read_from_files(key, running));
  co_return running;
}

}  // namespace spate
