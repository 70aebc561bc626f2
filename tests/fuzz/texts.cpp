// Fuzz targets for the parsers of what users write, such as manifests, cron lines, formulas, URLs and kubeconfigs.

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <tuple>

#include "base/json.h"
#include "base/quantity.h"
#include "base/text.h"
#include "engine/credentials/environment.h"
#include "engine/file_store.h"
#include "fuzz/target.h"
#include "kube/client/kubeconfig.h"
#include "kube/client/resource.h"
#include "local/files/desired_state.h"
#include "net/http/grpc.h"
#include "simulate/load.h"
#include "sources/azure/connection_string.h"
#include "sources/rabbitmq/host.h"
#include "sources/types/catalog.h"
#include "spec/cron/cron.h"
#include "spec/files/manifest_file.h"
#include "spec/formula/formula.h"
#include "spec/migrate/migration.h"
#include "spec/objects/label_selector.h"
#include "spec/objects/schedule.h"
#include "spec/params/values.h"
#include "spec/yaml/yaml.h"
#include "validate/check.h"

namespace spate::fuzz {
namespace {

void yaml(std::string_view input) {
  const auto document = parse_yaml(input);
  if (!document || !document->is_object()) return;
  const auto again = parse_yaml(to_yaml(*document));
  require(again && *again == *document, "a document that is written and read again is the same");
}

// Runs everything that `spate check` does.
void manifests(std::string_view input) {
  const ManifestFile file = parse_manifests("fuzz.yaml", input);
  FileStore store(FileStore::Mode::offline);
  store.replace(file.manifests);
  auto problems = check_manifests(file.manifests, source_catalog(), store);
  problems.insert(problems.end(), file.problems.begin(), file.problems.end());
  for (const auto& problem : problems) {
    require(!problem.problem.cause.empty(), "a problem has a cause");
    require(!problem.text().contains('\x1b'), "a message cannot steer the terminal");
  }
}

// Plans what `spate run` would start and listen on.
void local_services(std::string_view input) {
  const auto content = std::make_shared<const ManifestFile>(parse_manifests("fuzz.yaml", input));
  const DesiredState desired = next_desired_state({}, {{"fuzz.yaml", content}}, source_catalog());
  std::set<uint16_t> served;
  for (const auto& [key, service] : desired.services) {
    for (const PlannedPort& port : service.ports) {
      require(!port.obstacle.contains('\x1b'), "a message cannot steer the terminal");
      if (!port.obstacle.empty()) continue;
      require(served.insert(port.number).second, "no two Services listen on one port");
      require(!port.targets.empty(), "a port that is served leads somewhere");
    }
  }
}

void migration(std::string_view input) {
  HttpAddOn add_on;
  add_on.add(parse_manifests("fuzz.yaml", input).manifests);
  for (const auto& note : migrate("fuzz.yaml", input, add_on).notes) {
    require(!note.problem.cause.empty(), "a note has a cause");
    require(!note.text().contains('\x1b'), "a note cannot steer the terminal");
  }
}

// A UTC offset can move a time outside the years that `parse_rfc3339` accepts.
bool can_be_read(WallTime time) { return time >= WallTime() && time < WallTime(std::chrono::years(129)); }

void cron(std::string_view input) {
  const auto line = Cron::parse(input, "Europe/Berlin");
  if (!line) return;
  // The night on which daylight saving time begins in Berlin.
  const WallTime start(1'806'192'000s);
  const auto first = line->next(start);
  require(first.time > start && line->next(first.time).time > first.time, "each firing comes after the last");
}

void schedule_times(std::string_view input) {
  const auto span = parse_span(input);
  require(!span || (*span >= 1s && *span <= std::chrono::days(366)), "a span is from a second to a year");
  if (const auto moment = parse_moment(input, "Europe/Berlin"); moment && can_be_read(*moment))
    require(parse_moment(format_rfc3339(*moment), "UTC") == *moment,
            "a moment that is written and read again is the same");
}

void check_trace(std::string_view input, const simulate::TraceOptions& options) {
  const auto load = simulate::parse_trace(input, options);
  if (!load) return;
  require(std::ranges::is_sorted(load->batches, {}, &simulate::Batch::at), "batches are in order of time");
  require(load->items() >= 0 && load->items() <= simulate::Load::kMostItems, "the items are within the limit");
  require(load->length() >= 0s && load->length() <= 2 * simulate::Load::kLongest, "the length is within the limit");
}

void trace(std::string_view input) {
  check_trace(input, {});
  // The input's length picks the flags, so that each is tried on files of every shape.
  auto pick = [rest = input.size()](std::vector<std::string> choices) mutable {
    choices.emplace_back();
    rest = rest * 31 % 1009;
    return choices[rest % choices.size()];
  };
  check_trace(input, {.column = pick({"2"}),
                      .values = pick(simulate::value_kinds()),
                      .time_column = pick({"1"}),
                      .time_format = pick(simulate::time_formats()),
                      .decimal = pick({"point", "comma"})});
}

void formula(std::string_view input) {
  const auto parsed = Formula::parse(std::string(input), {"a", "b", "c"});
  if (!parsed) return;
  using Values = std::array<std::optional<double>, 3>;
  for (const Values& values : {Values{3, 0.5, 0}, Values{1e300, -1e19, std::nullopt}}) {
    const auto result = parsed->evaluate(values);
    require(!result || !*result || std::isfinite(**result), "a result is finite");
  }
}

template <class T>
void assign_to(std::string_view input) {
  T value{};
  std::ignore = assign({.slot = &value}, input);
}

void scalars(std::string_view input) {
  require(std::isfinite(parse_quantity(input).value_or(0)), "a quantity is finite");
  require(std::isfinite(parse_number(input).value_or(0)), "a number is finite");
  if (const auto duration = parse_duration(input)) require(!describe(*duration).empty(), "a duration can be told");
  if (const auto time = parse_rfc3339(input); time && can_be_read(*time))
    require(parse_rfc3339(format_rfc3339(*time, 9)) == time, "a time that is written and read again is the same");
  require(std::ranges::none_of(printable(input), [](char c) { return c >= 0 && c < ' '; }),
          "printable text has no control character");
  const std::string whole = printable(input, std::string::npos);
  require(printable(whole, std::string::npos) == whole, "printable text has nothing left to escape");
  if (const auto value = Json::parse(input); value && value->is_string())
    require(Json::parse(value->dump()).value_or(Json()) == *value, "escaping keeps a JSON string's value");
  assign_to<int64_t>(input);
  assign_to<bool>(input);
  assign_to<Duration>(input);
  assign_to<TextMap>(input);
  assign_to<std::vector<std::string>>(input);
}

void label_selector(std::string_view input) {
  const auto selector = LabelSelector::parse(input);
  if (!selector) return;
  const TextMap labels{{"app", "web"}, {"size", "7"}};
  const auto again = LabelSelector::parse(selector->text());
  require(again && again->matches(labels) == selector->matches(labels), "its text selects the same");
}

void url(std::string_view input) {
  std::ignore = parse_address(input, 80);
  std::ignore = parse_grpc_address(input);
  if (const auto host = rabbitmq::parse_host(input, "")) std::ignore = rabbitmq::amqp_endpoint(*host, {});
  require(percent_decode(percent_encode(input)) == input, "encoding loses nothing");
  require(input.empty() || std::ranges::count(Resource{"v1", "secrets"}.path("shop", input), '/') == 6,
          "a name stays one segment of its path");
  for (const auto& parsed : {parse_url(input), resolve_url(parse_url("http://a/b/c?d").value(), input)}) {
    if (!parsed) continue;
    require((parsed->authority() + parsed->target()).find_first_of(std::string_view(" \r\n\0", 4)) == std::string::npos,
            "a URL cannot break out of its request line");
    const auto again = parse_url(parsed->scheme + "://" + parsed->authority() + parsed->target());
    require(again && again->address == parsed->address, "the host that is named is the one that is dialled");
  }
}

void variables(std::string_view input) {
  const auto look_up = [](const std::string& name) { return name == "A" ? std::optional(name) : std::nullopt; };
  require(expand_variables(input, look_up).size() <= input.size(), "short values never make it longer");
  require(expand_variables(replace_all(std::string(input), "$", "$$"), look_up) == input, "$$ is a dollar");
}

void connection_string(std::string_view input) {
  const Secret connection{std::string(input)};
  const auto storage = azure::parse_storage_connection(connection, "queue");
  const auto bus = azure::parse_service_bus_connection(connection);
  require(storage || !storage.error().message.contains("c2VjcmV0"), "an error never repeats the key");
  require(bus || !bus.error().message.contains("c2VjcmV0"), "an error never repeats the key");
}

void kubeconfig(std::string_view input) {
  // Loading a kubeconfig reads the file that this key names, and the fuzzer must not open arbitrary files.
  if (parse_yaml(input).value_or(Json()).dump().contains("\"certificate-authority\"")) return;
  static const int file = memfd_create("kubeconfig", 0);
  require(ftruncate(file, 0) == 0 && pwrite(file, input.data(), input.size(), 0) == std::ssize(input), "it is saved");
  const auto config = find_cluster(fmt::format("/proc/self/fd/{}", file), "");
  require(!config || !config->server.address.host.empty(), "a cluster has a server");
}

constexpr const char* kScaledObject = R"(apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: a, annotations: {autoscaling.keda.sh/paused-replicas: "2"}}
spec:
  scaleTargetRef: {name: a}
  maxReplicaCount: 9
  fallback: {failureThreshold: 3, replicas: 2}
  advanced:
    scalingModifiers: {formula: q * 2, target: "3"}
    horizontalPodAutoscalerConfig:
      behavior: {scaleUp: {policies: [{type: Pods, value: 4, periodSeconds: 15}]}}
  triggers:
    - {type: redis, name: q, metadata: {addressFromEnv: A, listName: q}, authenticationRef: {name: a}}
    - {type: cron, metadata: {timezone: UTC, start: 0 6 * * *, end: 0 9 * * *, desiredReplicas: "3"}}
---
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata: {name: a}
spec: {secretTargetRef: [{parameter: password, name: a, key: p}]}
---
{apiVersion: v1, kind: Secret, metadata: {name: a}, data: {p: cA==}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: a}
spec: {template: {spec: {containers: [{name: a, env: [{name: A, value: "r:1"}]}]}}}
)";

constexpr const char* kScaledJob = R"(apiVersion: keda.sh/v1alpha1
kind: ScaledJob
metadata: {name: j}
spec:
  jobTargetRef: {template: {spec: {containers: [{name: j, image: j}]}}}
  scalingStrategy: {strategy: custom, customScalingRunningJobPercentage: "0.5"}
  triggers: [{type: kafka, metadata: {bootstrapServers: "k:1", consumerGroup: g, partitionLimitation: "1,3-5"}}]
)";

constexpr const char* kOldObject = R"(apiVersion: keda.k8s.io/v1alpha1
kind: ScaledObject
metadata: {name: o}
spec:
  scaleTargetRef: {deploymentName: o}
  triggers: [{type: rabbitmq, metadata: {host: H, queueName: q, queueLength: "5"}}]
)";

constexpr const char* kRoutedService = R"(apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: a}
spec: {scaleTargetRef: {name: a}, triggers: [{type: connections, metadata: {serviceName: s, ports: "80", mode: wake}}]}
---
{apiVersion: v1, kind: Service, metadata: {name: s}, spec: {clusterIP: None, selector: {a: b}, ports: [{port: 80}]}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: a}, spec: {template: {spec: {containers: [{name: c}]}}}}
)";

constexpr const char* kLocalService = R"(apiVersion: apps/v1
kind: Deployment
metadata: {name: a}
spec:
  template:
    metadata: {labels: {a: b}}
    spec:
      containers: [{command: [c, $(PORT)], ports: [{name: http, containerPort: 81}], env: [{name: PORT, value: "82"}]}]
---
apiVersion: v1
kind: Service
metadata: {name: s}
spec: {selector: {a: b}, ports: [{name: w, port: 80, targetPort: http}, {port: 82}, {port: 83, protocol: UDP}]}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: a}
spec:
  scaleTargetRef: {name: a}
  triggers:
    - {type: connections, metadata: {serviceName: s, ports: w}}
    - {type: pod-metrics, metadata: {metric: m, targetValue: "1", port: "82"}}
)";

constexpr const char* kHttpRoute = R"(apiVersion: http.keda.sh/v1alpha1
kind: HTTPScaledObject
metadata: {name: h, annotations: {httpscaledobject.keda.sh/skip-scaledobject-creation: "false"}}
spec:
  hosts: [a]
  scaleTargetRef: {name: a, deployment: b, service: s, port: 80}
  replicas: {min: 0, max: "2"}
  scalingMetric: {requestRate: {targetValue: 5}}
  timeouts: {conditionWait: 20m}
)";

constexpr const char* kRouteWithObject = R"(apiVersion: http.keda.sh/v1beta1
kind: InterceptorRoute
metadata: {name: r}
spec: {target: {service: s, portName: p}, timeouts: {readiness: 0s, request: 1m}, coldStart: {maxPendingRequests: 0}}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: a, ownerReferences: [{kind: HTTPScaledObject, name: h}]}
spec: {scaleTargetRef: {name: a}, triggers: [{type: external-push, metadata: {interceptorRoute: r}}]}
)";

constexpr const char* kSchedule = R"(apiVersion: spate.sh/v1alpha1
kind: Schedule
metadata: {name: s}
spec: {targetRef: {name: a}, cron: 0 8 * * 1, timeZone: UTC, floor: 3, duration: 2h}
)";

constexpr const char* kKubeconfig = R"(current-context: c
contexts: [{name: c, context: {cluster: c, user: u, namespace: n}}]
clusters: [{name: c, cluster: {server: "https://k:6443", certificate-authority-data: Y2E=, proxy-url: "p:1"}}]
users: [{name: u, user: {token: t, as: a, exec: {command: ./c, args: [1], provideClusterInfo: true}}}]
)";

}  // namespace

std::vector<Target> text_targets() {
  return {
      {"yaml",
       yaml,
       {"a: &x {b: [1, 2.5, ~, yes, '3'], c: 0x1f}\nd:\n  <<: *x\n  e: |\n    text\n  f: !!str 1e3\n",
        "\xef\xbb\xbf---\r\n- \"\\u00e9\\n\"\r\n- ? k\r\n  : >-\r\n    v\r\n...\r\n",
        "a: \u201cb\u201d\n\u00a0c: {{ d }}"}},
      {"manifests", manifests, {kScaledObject, kScaledJob, kOldObject, kSchedule, kRoutedService}},
      {"local_services", local_services, {kLocalService}},
      {"migration", migration, {kOldObject, kHttpRoute, kRouteWithObject}},
      {"cron", cron, {"*/5 2 * * mon-fri", "CRON_TZ=Asia/Kolkata 0,30 8-18/2 29 feb ?", "@daily"}},
      {"schedule_times",
       schedule_times,
       {"2d12h30m", "2027-03-28 02:30", "2-03-28 02:30", "2027-01-15T08:00:00+01:00"}},
      {"trace",
       trace,
       {"seconds,items\n0,10\n60,2.5\n",
        "\xef\xbb\xbfOrders\r\ntime;n\r\n\r\n08:00;\"1.200,5\"\r\n08:05:30;3\r\nTotal;9\r\n",
        "2027-01-04 08:00\t5\n2027-01-04T09:00:00Z\t7\n", "1/13/2027 8:00 PM,1\n1/14/2027 9:00 AM,2\n",
        "date,took_ms,ItemsPer5Min\n20270104,1,1,200\n20270105,2,7\n", "week,increase(jobs_total[5m])\n1,5\n2,0\n",
        "# item-time: 4s,\n\"# note: a\",b\ntime,items\n2027-01-04T08:03:10.4Z,1.5\n2027-01-04T08:03:11Z,0\n"}},
      {"formula",
       formula,
       {"let x = a + 2 * (c ?? 0); x > 1 && !(b == 2) ? x ** 2 : -int(a) % 3",
        "if any([a, b], # > 1) { sum(map([a, b], # / 2)) } else { max(ceil(a), len([1]), mean([b])) } // c"}},
      {"scalars", scalars, {"1.5Gi", "250m", "-1e3", "1h30m15.5s", "2027-01-15T08:00:00.25+01:00", "a=1,b=2", "true"}},
      {"label_selector", label_selector, {"app=web,tier in (a, b),!canary", "x.io/y notin (z),size>3,a!=b,c"}},
      {"url",
       url,
       {"https://u:p%40@host.example:8443/a b/c?d=e#f", "[::1]:80", "amqps://u:p@[::1]/%2F", "dns:///s:9090", "../x",
        "https://u::p"}},
      {"variables", variables, {"$(A):$$(A)-$(B)$("}},
      {"connection_string",
       connection_string,
       {"DefaultEndpointsProtocol=https;AccountName=a;AccountKey=c2VjcmV0;EndpointSuffix=core.example",
        "QueueEndpoint=http://q/a;SharedAccessSignature=sig=c2VjcmV0",
        "Endpoint=sb://b.example/;SharedAccessKeyName=n;SharedAccessKey=c2VjcmV0;EntityPath=q"}},
      {"kubeconfig", kubeconfig, {kKubeconfig}},
  };
}

}  // namespace spate::fuzz
