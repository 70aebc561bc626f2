// The admission checks that need other objects: a target or a Service that is taken, and missing resource requests.
#include "kube/webhook/cluster_checks.h"

#include <algorithm>

#include "base/text.h"
#include "kube/hpa/manifest.h"
#include "validate/gateway_rules.h"
#include "validate/warnings.h"

namespace spate {
namespace {

// Well within the API server's timeout for a webhook.
constexpr Duration kLongestLookUp = 3s;
constexpr const char* kTargetField = "spec.scaleTargetRef.name";

}  // namespace

ClusterChecks::ClusterChecks(Api& api, const SourceCatalog& sources, const std::vector<std::string>& namespaces)
    : api_(api),
      sources_(sources),
      hpas_(
          api, namespaces, [] {}, [](const ObjectName&, JsonView) {}),
      objects_(api, {.resource = keda_resource("scaledobjects"), .namespaces = namespaces, .optional = true},
               {.put = [this](JsonView manifest) { put(manifest); },
                .gone = [this](const ObjectName& name, JsonView) { claims_.erase(name); }}) {}

void ClusterChecks::put(JsonView manifest) {
  if (!manifest["metadata"]["deletionTimestamp"].is_null()) {
    claims_.erase(name_of(manifest));
    return;
  }
  Problems ignored;
  const ScaledObject object = parse_scaled_object(manifest, ignored);
  Claim claim{object.target, hpa_name(object)};
  for (const TriggerSpec& trigger : object.triggers) {
    if (auto service = routed_service(sources_, trigger); !service.empty())
      claim.services.push_back(std::move(service));
  }
  claims_.insert_or_assign(name_of(manifest), std::move(claim));
}

void ClusterChecks::check_owners(const ScaledObject& object, bool allows_foreign_hpa, Problems& problems) const {
  const Claim own{object.target, hpa_name(object)};
  const std::string& ns = object.meta.ns;
  for (auto next = claims_.lower_bound({ns, ""}); next != claims_.end() && next->first.first == ns; ++next) {
    const std::string& name = next->first.second;
    if (name == object.meta.name) continue;
    if (next->second.target == own.target) {
      return problems.error(kTargetField,
                            fmt::format("{} is already scaled by ScaledObject {}", object.target.text(), quote(name)),
                            "put the triggers of both in one ScaledObject", ProblemCode::scaled_by_other_object);
    }
    if (next->second.hpa == own.hpa) {
      problems.error("spec.advanced.horizontalPodAutoscalerConfig.name",
                     fmt::format("{} is the name of the HPA of ScaledObject {}", quote(own.hpa), quote(name)),
                     "choose another name");
    }
  }
  const auto hpa = hpas_.foreign(object);
  if (!hpa) return;
  std::string cause = fmt::format("{} is also scaled by HorizontalPodAutoscaler {}", object.target.text(), quote(*hpa));
  if (allows_foreign_hpa)
    return problems.warning(kTargetField, std::move(cause),
                            "delete that HPA; spate does not scale the target until then");
  problems.error(kTargetField, std::move(cause), "delete that HPA, and add its metrics here as triggers",
                 ProblemCode::scaled_by_hpa);
}

void ClusterChecks::check_services(const ScaledObject& object, Problems& problems) const {
  const std::string& ns = object.meta.ns;
  for (const TriggerSpec& trigger : object.triggers) {
    const std::string service = routed_service(sources_, trigger);
    if (service.empty()) continue;
    for (auto next = claims_.lower_bound({ns, ""}); next != claims_.end() && next->first.first == ns; ++next) {
      const std::string& name = next->first.second;
      if (name != object.meta.name && std::ranges::count(next->second.services, service) > 0)
        problems.add(service_taken_problem(trigger, "ScaledObject " + quote(name)));
    }
  }
}

Task<> ClusterChecks::check_requests(const ScaledObject& object, Problems& problems) const {
  const ObjectKey& target = object.target;
  if (target.api_version != "apps/v1" || (target.kind != "Deployment" && target.kind != "StatefulSet") ||
      std::ranges::none_of(object.triggers, &TriggerSpec::is_resource))
    co_return;
  if (const auto checked = co_await with_timeout(kLongestLookUp, find_missing_requests(object, problems)); !checked)
    problems.warning("spec.triggers", "the containers' requests were not checked: " + checked.error().message, "");
}

Task<Result<>> ClusterChecks::find_missing_requests(const ScaledObject& object, Problems& problems) const {
  const ObjectKey& target = object.target;
  const auto workload = co_await api_.call(
      {.path = Resource{target.api_version, to_lower(target.kind) + "s"}.path(target.ns, target.name)});
  if (!workload && workload.error().kind != ErrorKind::not_found) co_return fail(workload.error());
  if (!workload) {
    problems.error(kTargetField, target.text() + " does not exist, and cpu and memory triggers need its requests",
                   "create it first");
    co_return {};
  }
  Json ranges;
  for (size_t index = 0; index < object.triggers.size(); ++index) {
    const TriggerSpec& trigger = object.triggers[index];
    if (!trigger.is_resource()) continue;
    const auto container = container_without_request((*workload)["spec"]["template"]["spec"], trigger);
    if (!container) continue;
    if (ranges.is_null()) {
      CO_TRY(ranges, co_await api_.call({.path = Resource{"v1", "limitranges"}.path(target.ns)}));
    }
    if (limit_range_sets_default(ranges, trigger.type)) continue;
    problems.error(fmt::format("spec.triggers[{}]", index),
                   fmt::format("container {} of {} has no {} request", quote(*container), target.text(), trigger.type),
                   fmt::format("set resources.requests.{}, or a default in a LimitRange", trigger.type));
  }
  co_return {};
}

}  // namespace spate
