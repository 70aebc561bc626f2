// Fuzz targets for what the Kubernetes API server sends: watch events, and the objects that the controller reads. They
// run in virtual time, with a fake transport in place of the network.

#include <algorithm>
#include <iterator>
#include <tuple>

#include "base/text.h"
#include "engine/telemetry/health_text.h"
#include "fuzz/target.h"
#include "kube/controller_manager.h"
#include "kube/gateway/network_policy/evaluation.h"
#include "kube/targets/replica_status.h"
#include "net/socket/network.h"
#include "sources/types/catalog.h"

namespace spate::fuzz {
namespace {

// One HTTP reply. The body of a watch arrives a few bytes at a time, and the watch then stays open and silent.
class CannedExchange final : public HttpExchange {
 public:
  CannedExchange(int code, std::string body, bool is_watch) : body_(std::move(body)), is_watch_(is_watch) {
    status = code;
  }

  Task<Result<>> start(const HttpRequest&) override { co_return {}; }
  Task<Result<std::string>> next() override {
    if (body_.empty() && is_watch_) co_await sleep_until(kNever);
    std::string piece = body_.substr(0, is_watch_ ? 29 : body_.size());
    body_.erase(0, piece.size());
    co_return piece;
  }
  bool worth_retrying(const HttpRequest&) const override { return false; }

 private:
  std::string body_;
  bool is_watch_;
};

// Provides an API transport that answers each request by calling a function.
class FakeCluster {
 public:
  using Answer = std::function<HttpResponse(const HttpRequest&)>;

  explicit FakeCluster(Answer answer) : answer_(std::move(answer)) {
    log::configure({.sink = [](std::string_view) {}});
    services.provide(idle_loop_);
    services.provide(network_);
    services.provide(transport_);
  }

  static ClusterConfig config() { return {.server = parse_url("https://api.invalid").value()}; }
  static bool is_watch(const HttpRequest& request) { return request.url.query.contains("watch=true"); }

 private:
  Task<Result<std::unique_ptr<HttpExchange>>> open(HttpRequest request) {
    co_await sleep_for(10ms);  // A client that asks again at once must still let time pass.
    HttpResponse reply = answer_(request);
    co_return std::make_unique<CannedExchange>(reply.status, std::move(reply.body), is_watch(request));
  }

  Answer answer_;
  // The API client requires an event loop and a network, although it uses neither when it has a transport.
  EventLoop idle_loop_;
  Network network_{idle_loop_, {}};
  ApiTransport transport_ = [this](HttpRequest request) { return open(std::move(request)); };

 public:
  VirtualLoop loop;
  ServiceLocator services{loop};
};

// The input's first line is the reply to a list request, and the rest is the stream of watch events.
void kube_watch(std::string_view input) {
  const auto [list, events] = first_line_and_rest(input);
  std::ignore = api_error({.status = kForbidden, .body = list});
  FakeCluster cluster(
      [&](const HttpRequest& request) { return HttpResponse{.body = FakeCluster::is_watch(request) ? events : list}; });
  Api api(cluster.services, FakeCluster::config());
  std::set<ObjectName> shown;
  const Informer informer(api, {.resource = {"v1", "pods"}},
                          {.put = [&](JsonView object) { shown.insert(name_of(object)); },
                           .gone = [&](const ObjectName& name, JsonView) { shown.erase(name); }});
  cluster.loop.advance(300ms);
  std::map<std::string, int64_t> counted;
  informer.count_by_namespace(counted);
  for (const auto& [ns, name] : shown) --counted[ns];
  require(std::ranges::all_of(counted, [](const auto& entry) { return entry.second == 0; }),
          "the informer remembers exactly the objects that it has shown and not reported gone");
}

// Answers an API request from `objects`, keyed by resource name, such as "pods". Writes succeed but are not stored.
HttpResponse serve(const std::multimap<std::string, Json>& objects, const HttpRequest& request) {
  if (FakeCluster::is_watch(request)) return {};
  const std::vector<std::string> path = split(request.url.path, '/');
  const std::string last = path.empty() ? "" : path.back();
  if (request.method == "POST") return {.body = request.body};
  if (request.url.query.contains("limit=") || request.url.query.contains("labelSelector=")) {
    Json items = Json::array();
    const std::string plural = request.url.path.contains("metrics.k8s.io") ? "metrics" : last;
    for (auto [each, end] = objects.equal_range(plural); each != end; ++each) items.push(each->second);
    return {.body = Json::object({{"metadata", Json::object({{"resourceVersion", "9"}})}, {"items", items}}).dump()};
  }
  // Search the path from the end for the resource, because an object's name and a subresource may follow it.
  const auto plural =
      std::find_if(path.rbegin(), path.rend(), [&](const auto& part) { return objects.contains(part); });
  if (plural == path.rend()) return {.status = kNotFound};
  Json object = objects.find(*plural)->second;
  // The reply to a write shows what was written, or else the controller would spend the whole run repeating it.
  const Json patch = Json::parse(request.body).value_or(Json());
  for (const auto& [field, value] : patch["spec"].members()) object.set("spec", Json(object["spec"]).set(field, value));
  return {.body = object.dump()};
}

// Runs the controller for a few virtual seconds. Each line of the input is a resource name, a space and an object.
void run_controller(std::string_view input, ControllerOptions options) {
  std::multimap<std::string, Json> objects;
  for (const std::string& line : split(input, '\n')) {
    const size_t space = std::min(line.find(' '), line.size());
    if (auto object = Json::parse(line.substr(space))) objects.emplace(line.substr(0, space), std::move(*object));
  }
  // Only the types that read nothing but the cluster, so that no input can make the controller dial an address.
  SourceCatalog catalog;
  std::ranges::copy_if(source_catalog(), std::back_inserter(catalog), [](const SourceType& type) {
    return type.name == "cpu" || type.name == "cron" || type.name.starts_with("kubernetes-");
  });
  FakeCluster cluster([&](const HttpRequest& request) { return serve(objects, request); });
  options.self.ns = "n";
  options.scaling.namespaces = {"n"};
  options.scaling.scheduler = true;
  const ControllerManager controller(cluster.services, FakeCluster::config(), catalog, std::move(options));
  cluster.loop.advance(4s);
}

void kube_replica_status(std::string_view input) {
  const std::string line = abridge(input);
  require(line.size() <= 410 && printable(line, line.size()) == line, "an abridged message is short and printable");
  const auto pod = Json::parse(input);
  if (!pod) return;
  std::ignore = is_replica_of(*pod, {"apps/v1", "Deployment", "n", "a"});
  VirtualLoop loop;
  ReplicaHealth replicas(loop, /*local=*/false, [] {});
  for (int repeat = 0; repeat < 2; ++repeat) replicas.put("a", read_replica_status(*pod));
  for (const Duration wait : {Duration(1s), Duration(1h)}) {
    loop.advance(wait);
    const WorkerHealth* health = replicas.health();
    if (health == nullptr) continue;
    require(health->failing + health->killed <= 1 && health->draining <= 1, "one pod counts once");
    require(describe(*health, false).size() < 1000, "the note is short");
  }
}

// The input is both a NetworkPolicy and a pod, which connects to another pod like itself.
void kube_network_policy(std::string_view input) {
  using namespace network_policy;
  const auto object = Json::parse(input);
  if (!object) return;
  PolicyIndex index({.group_changed = [](const PodGroup&, bool) {}, .anything_changed = [] {}});
  index.put_pod(*object);
  index.put_policy(*object);
  PodProfile profile = profile_of_pod(*object);
  const auto verdict = [&] {
    const auto group = index.group_of(profile);
    const Party pod = any_pod_of(index, *group, 4);
    return passes({pod, pod, {80, 80}});
  };
  const Match informed = verdict();
  profile.labels = {.partial = true};
  const Match uninformed = verdict();
  require(uninformed == informed || uninformed == Match::maybe, "knowing less of a pod gives no other verdict");
  index.erase_policy(name_of(*object));
  require(!index.has_policies() && verdict() == Match::yes, "everything passes without a policy");
}

std::string object_line(std::string_view plural, std::string_view fields, std::string_view more_metadata = "") {
  return fmt::format(R"({} {{"metadata":{{"namespace":"n","name":"a","uid":"u","resourceVersion":"5","generation":2,)"
                     R"("creationTimestamp":"2027-01-15T07:00:00Z"{}}},{}}})"
                     "\n",
                     plural, more_metadata, fields);
}

std::string scaled_object(std::string_view trigger, std::string_view target = R"({"name":"a"})") {
  return object_line(
      "scaledobjects",
      fmt::format(R"("kind":"ScaledObject","spec":{{"scaleTargetRef":{},"minReplicaCount":1,"triggers":[{}]}},)"
                  R"("status":{{"originalReplicaCount":2,"lastActiveTime":"2027-01-15T07:59:00Z",)"
                  R"("conditions":[{{"type":"Active","status":"True"}}]}})",
                  target, trigger));
}

}  // namespace

std::vector<Target> kubernetes_targets() {
  const std::string deployment =
      object_line("deployments",
                  R"("spec":{"replicas":2,"selector":{"matchLabels":{"k":"v"}}},)"
                  R"("status":{"replicas":2,"readyReplicas":2,"updatedReplicas":2,"observedGeneration":2})",
                  R"(,"managedFields":[{"manager":"m","subresource":"scale","time":"2027-01-15T07:00:00Z"}])");
  const std::string scale = object_line("scale", R"("spec":{"replicas":3},"status":{"replicas":3,"selector":"k=v"})");
  const std::string running_pod =
      object_line("pods", R"("spec":{"nodeName":"x","containers":[{"name":"c","ports":[{"containerPort":80}],)"
                          R"("resources":{"requests":{"cpu":"100m","memory":"1Gi"}}}]},"status":{"phase":"Running",)"
                          R"("podIP":"::1","startTime":"2027-01-15T07:00:00Z","conditions":[{"type":"Ready",)"
                          R"("status":"True","lastTransitionTime":"2027-01-15T07:00:01Z"}]})");
  const std::string usage = object_line("metrics", R"("timestamp":"2027-01-15T07:59:50Z","window":"15s",)"
                                                   R"("containers":[{"name":"c","usage":{"cpu":"250000000n"}}])");
  const std::string by_cpu = R"({"type":"cpu","metricType":"Utilization","metadata":{"value":"50"}})";
  const std::string by_number = R"({"type":"kubernetes-resource","metadata":{"resourceKind":"ConfigMap",)"
                                R"("resourceName":"a","key":"maxAddedPerMinute","targetValue":"2"}})";
  const std::string number = object_line("configmaps", R"("data":{"frozen":"false","maxAddedPerMinute":"9"})");
  const std::string discovery = R"(v2 {"resources":[{"name":"things","kind":"Thing","namespaced":true},)"
                                R"({"name":"things/scale"}]})"
                                "\n";

  const std::string scaled_job = object_line(
      "scaledjobs", R"("kind":"ScaledJob","spec":{"maxReplicaCount":3,"failedJobsHistoryLimit":0,"jobTargetRef":)"
                    R"({"template":{"spec":{"containers":[{"name":"c"}]}}},"triggers":[)" +
                        by_number + "]}");
  const std::string of_scaled_job = R"(,"labels":{"scaledjob.keda.sh/name":"a"},)"
                                    R"("annotations":{"scaledjob.keda.sh/generation":"1"},)"
                                    R"("ownerReferences":[{"kind":"ScaledJob","name":"a","uid":"u"},)"
                                    R"({"kind":"Job","name":"a","uid":"u"}])";
  const std::string failed_job =
      object_line("jobs",
                  R"("status":{"conditions":[{"type":"Failed","status":"True","reason":"DeadlineExceeded",)"
                  R"("message":"m","lastTransitionTime":"2027-01-15T07:59:00Z"}]})",
                  of_scaled_job);
  const std::string failed_pod = object_line(
      "pods",
      R"("spec":{"containers":[{"name":"c"}]},"status":{"phase":"Pending","containerStatuses":[{"name":"c",)"
      R"("restartCount":2,"state":{"waiting":{"reason":"ErrImagePull"}},"lastState":{"terminated":)"
      R"({"exitCode":137,"reason":"OOMKilled","finishedAt":"2027-01-15T07:59:00Z"}}}]})",
      of_scaled_job);
  const std::string refusal = object_line("events", R"("reason":"FailedCreate","message":"quota","count":2,)"
                                                    R"("involvedObject":{"kind":"Job","name":"a","uid":"u"})");
  const std::string schedule = object_line(
      "schedules", R"("kind":"Schedule","spec":{"targetRef":{"kind":"ScaledJob","name":"a"},"cron":"0 8 * * *",)"
                   R"("timeZone":"UTC","jobs":2},"status":{"nextFiring":"2027-01-15T08:00:00Z","lastFiring":)"
                   R"({"time":"2027-01-14T08:00:00Z","result":"Starting","jobs":2,"started":1,"prepared":["u"]}})");

  const std::string hpa =
      R"(horizontalpodautoscalers {"metadata":{"namespace":"n","name":"keda-hpa-a","uid":"h","resourceVersion":"5",)"
      R"("labels":{"scaledobject.keda.sh/name":"a"},"ownerReferences":[{"apiVersion":"keda.sh/v1alpha1",)"
      R"("kind":"ScaledObject","name":"a","uid":"u","controller":true}]},)"
      R"("spec":{"scaleTargetRef":{"apiVersion":"apps/v1","kind":"Deployment","name":"a"},"minReplicas":1,)"
      R"("maxReplicas":9,"metrics":[{"type":"External","external":{"metric":{"name":"s0-a"},"target":)"
      R"({"type":"AverageValue","averageValue":"2"}}}]},"status":{"conditions":[{"type":"ScalingActive",)"
      R"("status":"False","reason":"r"}]}})"
      "\n";
  const std::string lease = object_line("leases", R"("spec":{"holderIdentity":"","leaseDurationSeconds":15,)"
                                                  R"("leaseTransitions":3,"acquireTime":"2027-01-15T07:00:00.0Z"})");
  const std::string on_number = scaled_object(by_number) + deployment + scale + number;
  return {
      {"kube_watch",
       kube_watch,
       {R"({"metadata":{"resourceVersion":"1"},"items":[{"metadata":{"namespace":"n","name":"a"}}]})"
        "\n"
        R"({"type":"ADDED","object":{"metadata":{"namespace":"n","name":"b","resourceVersion":"2"}}})"
        "\n"
        R"({"type":"DELETED","object":{"metadata":{"namespace":"n","name":"a","resourceVersion":"3"}}})"
        "\n"
        R"({"type":"BOOKMARK","object":{"metadata":{"resourceVersion":"4"}}})"
        "\n"
        R"({"type":"ERROR","object":{"code":410,"message":"too old resource version"}})"
        "\n",
        R"({"kind":"Status","message":"no","metadata":{"resourceVersion":"1","continue":"c"}})"}},
      {"kube_replica_status",
       kube_replica_status,
       {failed_pod.substr(std::string_view("pods ").size()),
        R"({"metadata":{"name":"a","deletionTimestamp":"2027-01-15T08:00:00Z","deletionGracePeriodSeconds":30},)"
        R"("status":{"containerStatuses":[{"name":"c","state":{"terminated":{"exitCode":137,"message":"m",)"
        R"("finishedAt":"2027-01-15T08:00:00Z"}}},{"name":"d","state":{"running":{}}}]}})",
        R"({"status":{"phase":"Failed","reason":"Evicted","conditions":[{"type":"PodScheduled","status":"False",)"
        R"("reason":"Unschedulable","lastTransitionTime":"2027-01-15T07:59:00Z"}]}})"}},
      {"kube_network_policy",
       kube_network_policy,
       {R"({"metadata":{"namespace":"n","name":"a","labels":{"k":"v"}},"status":{"podIP":"10.0.0.1"},"spec":{)"
        R"("containers":[{"ports":[{"name":"http","containerPort":80}]}],"podSelector":{"matchLabels":{"k":"v"}},)"
        R"("ingress":[{"from":[{"ipBlock":{"cidr":"10.0.0.0/8","except":["10.1.0.0/16"]}}],"ports":[{"port":"http"}]}],)"
        R"("egress":[{"to":[{"namespaceSelector":{},"podSelector":{"matchExpressions":[{"key":"k","operator":"In",)"
        R"("values":["v"]}]}}],"ports":[{"port":1,"endPort":99}]}]}})"}},
      {"kube_scaled_objects",
       [](std::string_view input) { run_controller(input, {}); },
       {scaled_object(by_cpu) + deployment + scale + running_pod + usage, on_number + hpa,
        scaled_object(by_number, R"({"apiVersion":"x/v2","kind":"Thing","name":"a"})") + discovery +
            object_line("things", R"("status":{"replicas":1})") + scale + number}},
      {"kube_jobs",
       [](std::string_view input) { run_controller(input, {}); },
       {scaled_job + number + failed_job + failed_pod,
        scaled_job + number + schedule + refusal + object_line("jobs", R"("spec":{})", of_scaled_job)}},
      {"kube_hpas",
       [](std::string_view input) { run_controller(input, {.scaling = {.through_hpas = true}}); },
       {on_number + hpa}},
      {"kube_leases",
       [](std::string_view input) { run_controller(input, {.identity = "me"}); },
       {lease, replace_all(lease, R"(Identity":"")", R"(Identity":"me")")}},
  };
}

}  // namespace spate::fuzz
