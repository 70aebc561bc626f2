// `spate check --connect`: connects to each trigger's server, and reports the outcome.

#include "cli/check/connect.h"

#include <iterator>
#include <set>

#include "base/concurrency.h"
#include "engine/file_store.h"
#include "engine/ports/trigger_facts.h"
#include "engine/triggers/trigger_runner.h"
#include "kube/cache/cluster_pods.h"
#include "kube/cache/cluster_store.h"
#include "kube/cache/endpoint_slices.h"
#include "kube/client/account_tokens.h"
#include "sources/types/catalog.h"
#include "validate/gateway_rules.h"
#include "validate/warnings.h"

namespace spate {
namespace {

constexpr int kReadsAtOnce = 64;

// Looks an object up in the files, and then in the cluster if there is one.
class FilesThenCluster final : public FileStore {
 public:
  FilesThenCluster(ObjectStore* cluster, std::string spate_namespace)
      : FileStore(Mode::offline), cluster_(cluster), spate_namespace_(std::move(spate_namespace)) {}

  Task<Result<Json>> get(ObjectKey key) override {
    CO_TRY(Json found, co_await FileStore::get(key));
    if (!found.is_null() || cluster_ == nullptr) co_return found;
    co_return co_await cluster_->get(std::move(key));
  }
  std::vector<std::string> own_namespaces() const override {
    return spate_namespace_.empty() ? FileStore::own_namespaces() : std::vector{spate_namespace_};
  }
  bool complete() const override { return cluster_ != nullptr; }

 private:
  ObjectStore* cluster_;
  std::string spate_namespace_;
};

// Reads triggers with the engine's own TriggerRunner, on a platform that has nothing to scale.
class TriggerProber final : private Platform {
 public:
  TriggerProber(ServiceLocator& services, FileStore& store, Duration timeout)
      : engine_{services, source_catalog(), store, *this}, store_(store), timeout_(timeout) {
    services.provide(facts_);
  }

  Task<ConnectReport> read_all(const std::vector<const Manifest*>& manifests) {
    std::deque<TriggerUse> uses;
    std::vector<Task<ConnectReport>> reads;
    for (const Manifest* manifest : manifests) {
      const bool is_job = manifest->key.kind == "ScaledJob";
      if (!is_job && manifest->key.kind != "ScaledObject") continue;
      Problems already_reported;
      const TriggerUse& use =
          uses.emplace_back(is_job ? use_of(parse_scaled_job(manifest->json, already_reported), manifest->json)
                                   : use_of(parse_scaled_object(manifest->json, already_reported), manifest->json));
      for (size_t index = 0; index < use.triggers.size(); ++index) {
        const TriggerSpec& trigger = use.triggers[index];
        if (!routed_service(engine_.sources, trigger).empty()) {
          reads.push_back(probe_service(*manifest, trigger));
        } else if (!is_job || !trigger.is_resource()) {
          reads.push_back(probe(*manifest, use, index));
        }
      }
    }
    ConnectReport all;
    for (ConnectReport& one : co_await when_all(std::move(reads))) {
      std::ranges::move(one.readings, std::back_inserter(all.readings));
      std::ranges::move(one.problems, std::back_inserter(all.problems));
    }
    co_return all;
  }

 private:
  std::unique_ptr<Target> open_target(const ScaledObject& /*object*/, std::function<void()> /*changed*/) override {
    return nullptr;
  }
  std::unique_ptr<StatusSink> open_status_sink(const ObjectMeta& /*object*/) override { return nullptr; }

  Task<ConnectReport> probe(const Manifest& manifest, const TriggerUse& use, size_t index) {
    const auto permit = co_await permits_.acquire();
    const TriggerSpec& trigger = use.triggers[index];
    const std::string field = trigger_field(index);
    ConnectReport result;
    Problems problems;
    const auto reading = co_await with_timeout(timeout_, read(use, index));
    if (!reading) {
      problems.error(field, "cannot be read: " + reading.error().message, "");
    } else if (!*reading) {
      problems.warning(field, "was not read, as it needs objects that are not in the files",
                       "add --cluster, or their files");
    } else {
      result.readings.push_back({manifest.locate({field}), trigger.type, **reading});
      const TriggerFacts& facts = facts_[&trigger];
      if (facts.partitions > 0) warn_of_spare_replicas(use, index, facts.partitions, problems);
      if (facts.no_data)
        problems.warning(field, "gives no data now, which reads as idle",
                         "check the metric's name and labels, unless it has no data whenever there is no load");
      if (const auto& gap = (*reading)->gap; !gap.empty()) problems.warning(field, gap, "");
    }
    for (const Problem& problem : problems.all()) result.problems.push_back(manifest.locate(problem));
    co_return result;
  }

  // The gateway reports its connections only to the running controller, so all that can be checked is the Service.
  Task<ConnectReport> probe_service(const Manifest& manifest, const TriggerSpec& trigger) {
    const auto permit = co_await permits_.acquire();
    Problems problems;
    const ObjectKey key{"v1", "Service", manifest.key.ns, routed_service(engine_.sources, trigger)};
    const auto service = co_await with_timeout(timeout_, find_service(key));
    if (!service) {
      problems.error(routed_service_field(trigger),
                     fmt::format("{} cannot be read: {}", key.text(), service.error().message), "");
    } else if (!service->is_null()) {
      check_routed_service(*service, trigger, problems);
    }
    if (!problems.has_errors()) {
      problems.warning(trigger.field(), "was not read, as only a running spate knows the gateway's connections",
                       "once it is running, see them with: spate explain " + manifest.key.name);
    }
    ConnectReport result;
    for (const Problem& problem : problems.all()) result.problems.push_back(manifest.locate(problem));
    co_return result;
  }

  // Returns the Service from the cluster. Returns null if there is no cluster, or if the files have the Service, since
  // it has then been checked.
  Task<Result<Json>> find_service(ObjectKey key) {
    auto* const api = engine_.services.find<Api>();
    CO_TRY(const Json in_files, co_await store_.FileStore::get(key));
    if (api == nullptr || !in_files.is_null()) co_return Json();
    co_return co_await api->call({.path = Resource{"v1", "services"}.path(key.ns, key.name)});
  }

  // Returns no reading if the trigger needs objects that are not in the files.
  Task<Result<std::optional<Reading>>> read(const TriggerUse& use, size_t index) {
    const TriggerSpec& trigger = use.triggers[index];
    // Lives until the reading is done, so that a secret store is asked only once.
    Dependencies dependencies{.changed = [] {}, .stores = engine_.services.find<SecretStores>()};
    if (!engine_.store.complete()) {
      const auto reads = traits_of(engine_.sources, trigger.type).reads;
      if (reads != TriggerTraits::Reads::service && reads != TriggerTraits::Reads::clock) co_return std::nullopt;
      CO_TRY(const auto inputs, co_await resolve_inputs(engine_.store, use.owner, trigger, dependencies));
      if (!inputs.environment_known || !inputs.authentication_known) co_return std::nullopt;
    }
    Sample sample;
    Signal sampled;
    const TriggerRunner runner(engine_, use.owner, trigger, Pace::keda, sample, [&sampled] { sampled.notify_all(); });
    while (sample.taken_at == kLongAgo) co_await sampled.wait();
    if (!sample.reading) co_return fail("{}", runner.error());
    Reading reading = *sample.reading;
    if (reading.gap.empty() && !use.owner.target.name.empty() && runner.tells_workers()) {
      const auto report = co_await runner.ask_workers(0s);
      const std::string& unseen = report ? report->gap : report.error().message;
      if (!unseen.empty()) reading.gap = "cannot see which workers are busy: " + unseen;
    }
    co_return reading;
  }

  EngineContext engine_;
  FileStore& store_;
  Duration timeout_;
  Semaphore permits_{kReadsAtOnce};
  FactsByTrigger facts_;
};

// Puts manifests that name no namespace into `ns`, as kubectl does. Returns the namespaces in use.
std::vector<std::string> fill_in_namespace(std::vector<Manifest>& manifests, const std::string& ns) {
  std::set<std::string> used;
  for (Manifest& manifest : manifests) {
    if (manifest.key.ns.empty()) continue;  // A cluster-scoped kind.
    if (!manifest.lines.contains("metadata.namespace"))
      manifest.json.set("metadata", Json(manifest.json["metadata"]).set("namespace", manifest.key.ns = ns));
    used.insert(manifest.key.ns);
  }
  return {used.begin(), used.end()};
}

// The cluster services that the controller would provide to triggers.
struct ClusterServices {
  ClusterServices(ServiceLocator& services, ClusterConfig found, std::vector<std::string> namespaces)
      : config(std::move(found)), api(services, config), workloads(api, std::move(namespaces)) {
    services.provide(api);
    services.provide(workloads);
    services.provide<ServiceEndpoints>(endpoints);
    services.provide<Pods>(pods);
    services.provide<AccountTokens>(account_tokens);
  }

  ClusterConfig config;
  Api api;
  Workloads workloads;
  ClusterAccountTokens account_tokens{api};
  EndpointSlices endpoints{api};
  ClusterPods pods{api, workloads};
  ClusterStore store{api, workloads, /*whole_cluster=*/false};
};

template <class T>
T run_to_end(EventLoop& loop, Task<T> task) {
  std::optional<T> result;
  const Running running(loop, detail::store(std::move(task), result), [&loop] { loop.stop(); });
  loop.run();
  return std::move(result).value();
}

Task<Result<ConnectReport>> reach_and_read(ClusterServices* cluster, Task<ConnectReport> reading) {
  if (cluster != nullptr) CO_TRY_VOID(co_await reach_cluster(cluster->api, cluster->config));
  co_return co_await std::move(reading);
}

}  // namespace

Result<ConnectReport> read_triggers(std::vector<Manifest> manifests, const std::vector<FileProblem>& known,
                                    const ConnectOptions& options) {
  std::set<std::string> faulty;
  for (const auto& found : known) {
    if (found.problem.severity == Severity::error) faulty.insert(found.object);
  }
  std::vector<const Manifest*> valid;
  for (const Manifest& manifest : manifests) {
    if (!faulty.contains(manifest.locate({}).object)) valid.push_back(&manifest);
  }
  Runtime runtime(options.runtime);
  TRY_VOID(runtime.start());
  std::optional<ClusterServices> cluster;
  if (options.use_cluster) {
    TRY(ClusterConfig config, find_cluster(options.cluster.kubeconfig, options.cluster.context));
    auto namespaces =
        fill_in_namespace(manifests, options.cluster.ns.empty() ? config.own_namespace : options.cluster.ns);
    cluster.emplace(runtime.services(), std::move(config), std::move(namespaces));
  }
  FilesThenCluster store(cluster ? &cluster->store : nullptr, options.cluster.spate_namespace);
  store.replace(manifests);
  TriggerProber prober(runtime.services(), store, std::chrono::seconds(options.timeout_seconds));
  return run_to_end(runtime.loop(), reach_and_read(cluster ? &*cluster : nullptr, prober.read_all(valid)));
}

}  // namespace spate
