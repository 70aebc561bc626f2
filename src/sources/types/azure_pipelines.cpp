// The `azure-pipelines` trigger, which scales agents on the number of unfinished jobs in an Azure DevOps agent pool.

#include <algorithm>
#include <set>

#include "base/text.h"
#include "sources/azure/workload_identity.h"
#include "sources/http/json.h"
#include "sources/http/paging.h"
#include "sources/http/params.h"
#include "sources/http/source.h"
#include "sources/http/transport.h"
#include "sources/queues/wait_target.h"

namespace spate::sources {
namespace {

// The ID of Azure DevOps in Microsoft Entra.
constexpr std::string_view kDevOpsResource = "499b84ac-1321-427f-aa17-267ca6975798";
constexpr int kSignInPage = 203;
// Whatever `$top` asks for, Azure DevOps may end the list here, and give no token for the rest.
constexpr int64_t kMostJobsListed = 200;

bool is_devops_host(std::string_view host) {
  return host == "dev.azure.com" || host.substr(std::min(host.find('.'), host.size())) == ".visualstudio.com";
}

bool is_devops_url(std::string_view url) { return is_url_of({is_devops_host}, url); }

// Reduces a list of pools or jobs to the members that are needed, because a pool's history is large.
Result<std::string> condense_list(const HttpResponse& reply) {
  if (reply.status == kSignInPage)
    return fail(ErrorKind::unauthenticated, "Azure DevOps asks to sign in; the token is wrong or has expired");
  TRY(const Json body, json_of(reply));
  TRY(const auto items, pick_list(body, "value"));
  Json kept = Json::array();
  for (const JsonView item : items) {
    Json agents = Json::array();
    for (const JsonView agent : item["matchedAgents"].items()) agents.push(agent["name"]);
    // .NET writes an unset time as the year 0001.
    const bool started = !item["receiveTime"].is_null() && !item["receiveTime"].text().starts_with("0001-");
    kept.push(Json::object({{"id", item["id"]},
                            {"finished", !item["result"].is_null()},
                            {"started", started},
                            {"demands", item["demands"]},
                            {"agents", std::move(agents)}}));
  }
  return kept.dump();
}

bool is_finished(JsonView job) { return job["finished"].boolean() == true; }
bool is_started(JsonView job) { return job["started"].boolean() == true; }

class AzurePipelines final : public HttpSource {
 public:
  void declare(Params& params) override {
    params.add(organization_, "organizationURL", "The organization, as in `https://dev.azure.com/NAME`.")
        .from({kEnv, kAuth, kMetadata})
        .required()
        .not_a_credential()
        .tenant_may_set("an organization at Azure DevOps", is_devops_url);
    params.add(token_, "personalAccessToken", "Token that may read agent pools. Unset, pod identity is used.")
        .from({kAuth, kEnv})
        .tenant_may_set();
    params.add(pool_name_, "poolName", "Agent pool to measure.").tenant_may_set();
    params.add(pool_id_, "poolID", "The pool's id in the organization, if `poolName` is not set.")
        .at_least(0)
        .tenant_may_set();
    params.add(target_, "targetPipelinesQueueLength", "Jobs per replica.").above(0).or_default("1");
    params.add(activation_, "activationTargetPipelinesQueueLength", "Active above this many jobs.").or_default("0");
    params
        .add(count_started_, "scaleOnInFlight",
             "Also count the jobs that an agent has taken. The `accurate` and `eager` strategies leave them out.")
        .or_default("true")
        .tenant_may_set();
    params.add(parent_, "parent", "Count only the jobs that this agent could run. It overrides `demands`.")
        .tenant_may_set();
    params.add(demands_, "demands", "Count only the jobs whose demands are all among these.").tenant_may_set();
    params.add(all_demands_, "requireAllDemands", "A job must have exactly the `demands`.")
        .or_default("false")
        .tenant_may_set();
    params.add(ignore_others_, "requireAllDemandsAndIgnoreOthers", "A job must have the `demands`, and may have more.")
        .or_default("false")
        .tenant_may_set();
    params.add(ignore_case_, "caseInsensitiveDemandsProcessing", "Ignore case when comparing demands.")
        .or_default("false")
        .tenant_may_set();
    params.add(most_jobs_, "jobsToFetch", "How many of the pool's jobs to ask for, finished ones included.")
        .above(0)
        .or_default("250")
        .tenant_may_set();
    params.add(unfinished_only_, "fetchUnfinishedJobsOnly", "Ask for all unfinished jobs, and no others.")
        .or_default("false")
        .tenant_may_set();
    transport_.declare(params);
  }

  void check(Params& params) override {
    check_http_url(params, "organizationURL", organization_);
    TlsParams::check(params);
    if (pool_name_.empty() && pool_id_ == 0) params.error("poolName", "is required without poolID", "set one of them");
    if (params.given("jobsToFetch") && (unfinished_only_ || !parent_.empty())) {
      params.error("jobsToFetch", "cannot be used with parent or fetchUnfinishedJobsOnly", "remove it");
    }
    limit_is_given_ = params.given("jobsToFetch");
    identity_ = params.inputs().identity;
    if (params.missing("personalAccessToken") && identity_.provider != azure::kWorkloadProvider) {
      params.error("personalAccessToken", "is required without pod identity azure-workload",
                   "name a variable in personalAccessTokenFromEnv, or refer to a TriggerAuthentication with either");
    }
  }

  std::string describe() const override {
    return fmt::format("{} pool {}", shown_url(organization_),
                       pool_name_.empty() ? std::to_string(pool_id_) : quote(pool_name_));
  }

  Task<Result<Reading>> read() override {
    if (pool_id_ == 0) {
      CO_TRY(pool_id_, co_await find_pool());
    }
    auto reading = co_await count_jobs();
    // The pool may have been recreated with a new id, so the next read looks its name up again.
    if (failed_with(reading, ErrorKind::not_found) && !pool_name_.empty()) pool_id_ = 0;
    co_return reading;
  }

  void refine(TriggerTraits& traits) const override {
    if (!count_started_) traits.counts = TriggerTraits::Counts::waiting;
  }

 private:
  struct Listing {
    double waiting = 0;
    double started = 0;
    int64_t seen = 0;
    bool any_finished = false;
    Result<> paged;
  };

  Result<HttpCall> prepare(const SourceContext& context) override {
    TRY(Url url, parse_http_url(organization_));
    if (!pool_name_.empty()) pool_id_ = 0;
    // Without the second header, bad credentials are answered with a sign-in page.
    HttpCall call = transport_.call(url.append_path("_apis/distributedtask/pools"),
                                    {{"accept", "application/json"}, {"x-tfs-fedauthredirect", "Suppress"}});
    call.quota = "azure-devops";
    call.condense = condense_list;
    meter(call, to_lower(call.request.url.path), kCostlyCallsPerMinute);
    if (token_.empty()) {
      call.signer = context.services.get<azure::WorkloadIdentity>().signer(
          identity_, {.scope = azure::scope_of(kDevOpsResource), .hosts = {is_devops_host}});
    } else {
      call.request.headers.set("authorization", basic_authorization("", token_));
    }
    return call;
  }

  Task<Result<int64_t>> find_pool() const {
    HttpCall call = prepared();
    call.request.url.add_query("poolName", pool_name_);
    CO_TRY(const Json pools, co_await fetch_json(requests(), std::move(call)));
    if (!pools.at(1).is_null()) co_return fail("several agent pools have this name; use poolID");
    const auto id = pools.at(0)["id"].integer();
    if (!id) co_return fail("there is no such agent pool, or the credentials cannot see it");
    co_return *id;
  }

  // Whether `jobsToFetch` applies.
  bool is_limited() const { return !unfinished_only_ && parent_.empty(); }

  // Whether Azure DevOps may have cut the list off, at a length that the manifest did not ask for.
  bool is_cut_short(const Listing& list) const {
    return is_limited() && list.seen >= kMostJobsListed && (list.seen < most_jobs_ || !limit_is_given_);
  }

  Task<Result<Reading>> count_jobs() {
    Listing list = co_await list_jobs();
    if (list.paged && is_cut_short(list)) {
      // Ask for unfinished jobs only. A pool's history only grows, so all later reads do that too.
      unfinished_only_ = true;
      list = co_await list_jobs();
    }
    const double taken = count_started_ ? list.started : 0;
    Reading reading =
        simple_reading(fmt::format("azure-pipelines-{}", pool_id_), list.waiting + taken, target_, activation_);
    reading.metrics.front().taken = taken;
    set_queue(reading, {.length = list.waiting, .in_flight = list.started});
    // Every pool's history reaches a limit in the end. Jobs can be missing only if all the listed jobs are unfinished.
    if (!list.any_finished && is_limited() && list.seen >= most_jobs_) {
      reading.mark_partial("unfinished jobs fill jobsToFetch; set fetchUnfinishedJobsOnly instead");
    } else if (!list.any_finished && list.seen == kMostJobsListed) {
      reading.mark_partial(fmt::format("Azure DevOps may have ended the list at {} jobs", kMostJobsListed));
    }
    co_return paged_reading(list.paged, std::move(reading));
  }

  Task<Listing> list_jobs() const {
    HttpCall first = prepared();
    Url& url = first.request.url.append_path(fmt::format("{}/jobrequests", pool_id_));
    if (unfinished_only_) url.add_query("completedRequestCount", "0");
    if (is_limited()) url.add_query("$top", std::to_string(most_jobs_));
    Listing list;
    const PageReader add_up = [&](const HttpCall& call, const HttpResponse& reply) -> NextPage {
      TRY(const Json page, json_of(reply));
      for (const JsonView job : page.items()) {
        ++list.seen;
        list.any_finished = list.any_finished || is_finished(job);
        if (counts(job)) ++(is_started(job) ? list.started : list.waiting);
      }
      if (is_limited() && list.seen >= most_jobs_) return std::nullopt;
      return next_by_query(call, "continuationToken", reply.headers["x-ms-continuationtoken"]);
    };
    list.paged = co_await read_pages(requests(), std::move(first), add_up);
    co_return list;
  }

  bool counts(JsonView job) const {
    if (is_finished(job)) return false;
    if (!parent_.empty())
      return std::ranges::count(job["agents"].items(), parent_, [](JsonView a) { return a.text(); }) > 0;
    if (demands_.empty()) return true;
    const auto offered = demand_set(Json::strings(demands_));
    const auto demanded = demand_set(job["demands"]);
    if (all_demands_) return offered == demanded;
    return ignore_others_ ? std::ranges::includes(demanded, offered) : std::ranges::includes(offered, demanded);
  }

  // The demands as a set, without `Agent.Version`: every job has that demand, and no manifest lists it.
  std::set<std::string> demand_set(JsonView demands) const {
    std::set<std::string> kept;
    for (const JsonView demand : demands.items()) {
      if (!demand.text().starts_with("Agent.Version"))
        kept.insert(ignore_case_ ? to_lower(demand.text()) : demand.string());
    }
    return kept;
  }

  std::string organization_;
  Secret token_;
  PodIdentity identity_;
  std::string pool_name_;
  int64_t pool_id_ = 0;  // 0 until the name has been looked up.
  double target_ = 0;
  double activation_ = 0;
  bool count_started_ = true;
  std::string parent_;
  std::vector<std::string> demands_;
  bool all_demands_ = false;
  bool ignore_others_ = false;
  bool ignore_case_ = false;
  int64_t most_jobs_ = 0;
  bool limit_is_given_ = false;
  bool unfinished_only_ = false;
  HttpTransport transport_;
};

constexpr const char* kSummary =
    R"(Unfinished jobs of an Azure Pipelines agent pool.

Azure DevOps lists at most 200 jobs for `jobsToFetch`. Once a pool has that many, finished ones included, spate asks for all unfinished jobs instead. If you set a lower `jobsToFetch`, jobs past it are not seen, and while unfinished jobs fill it, the count scales out but never in. With `parent`, set `fetchUnfinishedJobsOnly`: otherwise the pool's whole history is fetched, which can outgrow the limit of a reply. The [pod identity](../guides/cloud-identity.md) is `azure-workload`, whose token goes only to `dev.azure.com` and `NAME.visualstudio.com`.

Unlike KEDA 2.20, and like 2.19: running jobs count, so that busy agents are not scaled in. A ScaledJob with the `accurate` or `eager` strategy counts only the jobs that wait. Also, spaces around a demand are dropped, and the URL may end in a slash.)";

}  // namespace

void azure_pipelines(SourceCatalog& catalog) {
  catalog.push_back({.name = "azure-pipelines",
                     .summary = kSummary,
                     .interval = 30s,
                     .tested_on = "a stand-in that checks the request",
                     .make = [] { return std::make_unique<AzurePipelines>(); },
                     .traits = {.queue = {{.in_flight = true}}}});
}

}  // namespace spate::sources
