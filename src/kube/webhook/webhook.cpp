// The validating admission webhook: checks KEDA's and spate's objects when they are created or updated.
#include "kube/webhook/webhook.h"

#include <algorithm>

#include "base/text.h"
#include "engine/file_store.h"
#include "engine/triggers/configure.h"
#include "kube/hpa/manifest.h"
#include "net/socket/network.h"
#include "spec/objects/schedule.h"
#include "validate/check.h"

namespace spate {
namespace {

constexpr std::string_view kReviewVersion = "admission.k8s.io/v1";
// The API server accepts objects of 3 MiB, and the review of an update carries the object twice.
constexpr size_t kLargestReview = size_t{7} << 20;
constexpr size_t kLongestLabel = 63;
constexpr size_t kMostProblems = 20;
constexpr size_t kLongestProblem = 1000;

// The problems that `spate check` finds in the object alone. No Secret is read, so no answer can reveal a Secret.
Problems check_alone(JsonView object, const SourceCatalog& sources) {
  Json metadata;
  for (const char* key : {"name", "namespace", "labels", "annotations"}) metadata.set(key, object["metadata"][key]);
  const ManifestFile file = parse_manifests("", Json(object).set("metadata", metadata).erase("status").dump());
  FileStore store(FileStore::Mode::offline);
  Problems problems;
  for (const auto& found : {file.problems, check_manifests(file.manifests, sources, store)}) {
    for (const FileProblem& each : found) problems.add(each.problem);
  }
  return problems;
}

// This function and the next add what KEDA's webhook refuses or warns about, even though spate could run it.
void check_caching(const SourceCatalog& sources, JsonView triggers, Problems& problems) {
  size_t index = 0;
  for (const auto trigger : triggers.items()) {
    const std::string field = fmt::format("spec.triggers[{}].useCachedMetrics", index++);
    const auto type = trigger["type"].text();
    const auto reads = traits_of(sources, type).reads;
    if (trigger["useCachedMetrics"].boolean().value_or(false) &&
        (reads == TriggerTraits::Reads::pod_resources || reads == TriggerTraits::Reads::clock))
      problems.error(field, fmt::format("does not apply to a {} trigger", type), "remove it");
  }
}

void check_as_keda_does(const ScaledObject& object, JsonView spec, Problems& problems) {
  if (object.meta.name.size() > kLongestLabel) {
    problems.error("metadata.name", "is longer than 63 characters", "shorten it", ProblemCode::name_too_long);
  } else if (hpa_name(object).size() > kLongestLabel) {
    problems.error(object.hpa_name.empty() ? "metadata.name" : "spec.advanced.horizontalPodAutoscalerConfig.name",
                   fmt::format("gives an HPA name of more than 63 characters, {}", quote(hpa_name(object))),
                   "shorten it, or set a shorter spec.advanced.horizontalPodAutoscalerConfig.name",
                   ProblemCode::hpa_name_too_long);
  }
  if (std::ranges::all_of(object.triggers, &TriggerSpec::is_resource)) {
    if (object.fallback) problems.error("spec.fallback", "does not apply to cpu and memory triggers", "remove it");
    if (object.min_replicas == 0) {
      problems.error("spec.minReplicaCount", "is 0 or unset, but cpu and memory triggers cannot wake a target",
                     "set it to 1, or add a trigger on a queue or a schedule");
    }
  }
  if (!spec["cooldownPeriod"].is_null() && object.min_replicas > 0 && !object.idle_replicas) {
    problems.warning("spec.cooldownPeriod", "has no effect, as the target never goes below minReplicaCount",
                     "remove it; behavior.scaleDown.stabilizationWindowSeconds delays a scale-in");
  }
}

// The reason under which /metrics counts a refusal. It is KEDA's name for the problem, where one fits.
std::string_view refusal_reason(const Problem& problem) {
  if (problem.code == ProblemCode::name_too_long) return "name-too-long";
  if (problem.code == ProblemCode::hpa_name_too_long) return "hpa-name-too-long";
  if (problem.field.ends_with("ReplicaCount")) return "incorrect-replicas";
  if (problem.field.starts_with("spec.fallback")) return "incorrect-fallback";
  if (problem.field.starts_with("spec.advanced.scalingModifiers")) return "scaling-modifiers";
  if (problem.code == ProblemCode::scaled_by_hpa) return "other-hpa";
  if (problem.code == ProblemCode::scaled_by_other_object) return "other-scaled-object";
  return problem.field.starts_with("spec.triggers") ? "incorrect-triggers" : "other";
}

// Counts the review for /metrics.
void count_review(JsonView request, const std::vector<Problem>& problems, Counters& counters) {
  // Anyone who can reach the port chooses the namespace label, so the number of series is limited.
  constexpr size_t kMostSeries = 2000;
  const std::pair key(printable(request["object"]["metadata"]["namespace"].text(), kLongestLabel),
                      std::string(request["oldObject"].is_null() ? "create" : "update"));
  if (counters.reviews.size() >= kMostSeries && !counters.reviews.contains(key)) return;
  Counters::Reviews& reviews = counters.reviews[key];
  ++reviews.all;
  const auto error = std::ranges::find(problems, Severity::error, &Problem::severity);
  if (error != problems.end()) ++reviews.refused[std::string(refusal_reason(*error))];
}

Json to_response(JsonView request, const std::vector<Problem>& problems) {
  std::vector<std::string> errors;
  std::vector<std::string> warnings;
  for (const Problem& problem : problems) {
    auto& texts = problem.severity == Severity::error ? errors : warnings;
    if (texts.size() < kMostProblems) texts.push_back(printable(problem.text(), kLongestProblem));
  }
  Json response = Json::object({{"uid", request["uid"]}, {"allowed", errors.empty()}});
  if (errors.empty() && !warnings.empty()) response.set("warnings", Json::strings(warnings));
  if (!errors.empty()) response.set("status", Json::object({{"code", kForbidden}, {"message", join(errors, "; ")}}));
  return response;
}

}  // namespace

Result<> Webhook::start(EventLoop& loop) {
  if (options_.listen.empty())
    return fail("a certificate or key is set, but no address to listen on: give --webhook-listen");
  if (options_.certificate_file.empty() || options_.key_file.empty())
    return fail("give --webhook-cert and --webhook-key, from a CA that the webhook's caBundle holds");
  TRY(certificate_, ServingCertificate::open(loop, options_.certificate_file, options_.key_file));
  TRY(auto listener, listen_on(loop, options_.listen));
  server_.emplace(
      loop, std::move(listener), [this](ServedRequest request) { return serve(std::move(request)); },
      HttpServerOptions{.tls = [this] { return certificate_->context(); }, .largest_body = kLargestReview});
  return {};
}

Task<HttpResponse> Webhook::serve(ServedRequest request) {
  if (request.path != "/validate" && !request.path.starts_with("/validate-keda-sh-v1alpha1-"))
    co_return text_response(kNotFound, "not found: the webhook is at /validate\n");
  if (request.method != "POST") co_return text_response(405, "only POST is served\n");
  const Json body = Json::parse(request.body).value_or(Json());
  const JsonView admission = body["request"];
  if (body["apiVersion"].text() != kReviewVersion || !admission["uid"].is_string())
    co_return text_response(400, fmt::format("the body is not an AdmissionReview of {}\n", kReviewVersion));
  const Json reply = Json::object({{"apiVersion", kReviewVersion},
                                   {"kind", "AdmissionReview"},
                                   {"response", to_response(admission, co_await review(admission))}});
  co_return {200, Headers{{"content-type", "application/json"}}, reply.dump()};
}

Task<std::vector<Problem>> Webhook::review(JsonView request) {
  const JsonView object = request["object"];
  const JsonView old = request["oldObject"];
  const auto version = object["apiVersion"].text();
  const auto ns = object["metadata"]["namespace"].text();
  const bool watched = ns.empty() || options_.namespaces.empty() || std::ranges::count(options_.namespaces, ns) > 0;
  if ((version != kKedaApiVersion && version != kSpateApiVersion) || !watched ||
      !request["subResource"].text().empty() || !object["metadata"]["deletionTimestamp"].is_null())
    co_return {};
  const bool same_spec = !old.is_null() && old["spec"] == object["spec"];
  if (same_spec && old["metadata"]["annotations"] == object["metadata"]["annotations"]) co_return {};
  std::vector<Problem> problems = (co_await check(request)).all();
  for (Problem& problem : problems) {
    // An update that leaves the spec alone is admitted, so that a faulty object can still be paused.
    if (same_spec && !problem.field.starts_with("metadata.annotations")) problem.severity = Severity::warning;
  }
  if (object["kind"].text() == "ScaledObject") count_review(request, problems, counters_);
  co_return problems;
}

Task<Problems> Webhook::check(JsonView request) {
  const JsonView manifest = request["object"];
  Problems problems = check_alone(manifest, sources_);
  if (manifest["kind"].text() == "Schedule" && !options_.scheduler && request["oldObject"].is_null()) {
    problems.error("kind", "the scheduler is disabled",
                   "set the Helm value scheduler.enabled=true, or start spate without --scheduler=false");
  }
  check_caching(sources_, manifest["spec"]["triggers"], problems);
  if (manifest["kind"].text() != "ScaledObject") co_return problems;
  Problems already_reported;
  const ScaledObject object = parse_scaled_object(manifest, already_reported);
  check_as_keda_does(object, manifest["spec"], problems);
  const auto hpa_check = manifest["metadata"]["annotations"]["validations.keda.sh/hpa-ownership"].text();
  cluster_checks_.check_owners(object, /*allows_foreign_hpa=*/hpa_check == "false", problems);
  cluster_checks_.check_services(object, problems);
  // In a dry run the target may not exist yet, because the same dry run would create it.
  if (!request["dryRun"].boolean().value_or(false)) co_await cluster_checks_.check_requests(object, problems);
  co_return problems;
}

}  // namespace spate
