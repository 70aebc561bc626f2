// The `github-runner` trigger, which scales self-hosted runners on the GitHub Actions jobs that they could take.

#include <algorithm>

#include "base/encoding.h"
#include "base/text.h"
#include "sources/auth/jwt.h"
#include "sources/github/jobs.h"
#include "sources/http/identity_hosts.h"
#include "sources/http/json.h"
#include "sources/http/params.h"
#include "sources/http/source.h"
#include "sources/http/token.h"
#include "sources/http/transport.h"
#include "sources/queues/wait_target.h"

namespace spate::sources {
namespace {

// About half of the 5,000 calls an hour that GitHub allows a token.
constexpr int kCallsPerMinute = 40;

bool is_github_api(std::string_view url) {
  return is_url_of({[](std::string_view host) { return host == "api.github.com"; }}, url);
}

// The credentials of one installation of a GitHub App.
struct App {
  int64_t id = 0;
  int64_t installation = 0;
  Secret key;
};

// Authenticates as the App itself, which GitHub allows to do little more than ask for an installation token.
Task<Result<>> sign_as_app(const App& app, HttpRequest& request) {
  // GitHub accepts a JWT that lasts up to ten minutes. These times leave room for clock skew in both directions.
  const WallTime now = (co_await ThisLoop()).wall();
  const int64_t issued = std::chrono::system_clock::to_time_t(now - 1min);
  const int64_t expires = std::chrono::system_clock::to_time_t(now + 5min);
  const Json claims = Json::object({{"iss", std::to_string(app.id)}, {"iat", issued}, {"exp", expires}});
  CO_TRY(const Secret jwt, sign_jwt(claims, app.key));
  request.headers.set("authorization", "Bearer " + jwt.reveal());
  co_return {};
}

Task<Result<AccessToken>> fetch_token(HttpRequests& requests, HttpCall call) {
  const Loop& loop = co_await ThisLoop();
  auto reply = co_await fetch_json(requests, std::move(call));
  if (reply && (*reply)["token"].text().empty()) reply = fail(ErrorKind::malformed_reply, "the reply has no token");
  if (!reply) co_return fail("cannot get the GitHub App's token: {}", reply.error().message);
  co_return AccessToken{Secret((*reply)["token"].string()),
                        parse_rfc3339((*reply)["expires_at"].text()).value_or(loop.wall() + 1h)};
}

// Signs with an installation token, which is exchanged for the App's private key and shared among triggers. `api` is a
// call to the API's root, without credentials.
std::shared_ptr<RequestSigner> installation_signer(ServiceLocator& services, const App& app, HttpCall api) {
  HttpRequest& request = api.request;
  request.method = "POST";
  request.url.append_path(fmt::format("app/installations/{}/access_tokens", app.installation));
  api.signer = std::make_shared<RequestSigner>(fingerprint({std::to_string(app.id), app.key.reveal()}),
                                               std::bind_front(sign_as_app, app));
  const std::string key =
      fingerprint({"github app", api.signer->identity(), request.url.shown(), request.route->fingerprint(),
                   std::to_string(request.timeout.value_or(0s).count())});
  return token_signer(
      shared_token(services, key, std::bind_front(fetch_token, std::ref(services.get<HttpRequests>()), api)));
}

class GitHubRunner final : public HttpSource {
 public:
  void declare(Params& params) override {
    const auto add = [&params](auto& variable, std::string_view name, std::string_view help) -> Param& {
      return params.add(variable, name, help).from({kMetadata, kEnv});
    };
    add(scope_.owner, "owner", "Organization or user that owns the repositories.").required().tenant_may_set();
    add(runner_scope_, "runnerScope", "`repo` if `owner` is a user; `org` or `ent` if it is an organization.")
        .required()
        .one_of({"org", "ent", "repo"})
        .tenant_may_set();
    add(scope_.repos, "repos", "Repositories to look at. Unset means all of the owner's.").tenant_may_set();
    add(labels_, "labels", "The runners' labels. A job counts if all of its labels are among them.").tenant_may_set();
    add(no_default_labels_, "noDefaultLabels", "Do not add `self-hosted`, `linux` and `x64` to `labels`.")
        .or_default("false")
        .tenant_may_set();
    add(unlabeled_to_unlabeled_, "matchUnlabeledJobsWithUnlabeledRunners",
        "A job without labels counts only if `labels` is empty.")
        .or_default("false")
        .tenant_may_set();
    add(target_, "targetWorkflowQueueLength", "Jobs per replica. The trigger is active from this many jobs.")
        .above(0)
        .or_default("1")
        .tenant_may_set();
    add(use_etags_, "enableEtags", "Send conditional requests, which GitHub does not count when nothing changed.")
        .or_default("true")
        .tenant_may_set();
    add(api_, "githubApiURL", "URL of the API; for Enterprise Server, `https://HOST/api/v3`.")
        .or_default("https://api.github.com")
        .tenant_may_set("GitHub's own API", is_github_api);
    params.add(token_, "personalAccessToken", "Token that may read Actions. It is ignored if `appKey` is given.")
        .from({kAuth});
    add(app_.id, "applicationID", "GitHub App to log in as.").above(0).tenant_may_set();
    add(app_.installation, "installationID", "The App's installation.").above(0).tenant_may_set();
    params.add(app_.key, "appKey", "The App's private key, in PEM.").from({kAuth});
    transport_.tls.declare(params);
    declare_query_timeout(params, transport_.timeout);
  }

  void check(Params& params) override {
    check_http_url(params, "githubApiURL", api_);
    TlsParams::check(params);
    check_credentials(params);
    if (std::ranges::any_of(scope_.repos, [](const std::string& repo) { return repo.contains('/'); })) {
      params.error("repos", "has a name with a slash", "write each name without its owner");
    }
  }

  std::string describe() const override {
    std::string text = poll_group();
    if (!scope_.repos.empty()) text += " repos " + quote(join(scope_.repos, ","));
    return labels_.empty() ? text : text + " labels " + quote(join(labels_, ","));
  }
  // The objects of one owner share their requests.
  std::string poll_group() const override { return fmt::format("{} owner {}", shown_url(api_), quote(scope_.owner)); }

  Task<Result<Reading>> read() override {
    CO_TRY(github::OpenJobs jobs, co_await github::open_jobs(requests(), prepared(), scope_));
    github::JobCount matching;
    for (const auto& [labels, count] : jobs.count_by_labels) {
      if (can_run(labels)) matching = {matching.open + count.open, matching.running + count.running};
    }
    Reading reading{.metrics = {{.name = metric_name("github-runner-" + scope_.owner),
                                 .value = static_cast<double>(matching.open),
                                 .target = static_cast<double>(target_),
                                 .taken = static_cast<double>(matching.running)}},
                    .active = matching.open >= target_};
    set_queue(reading,
              {.length = static_cast<double>(matching.open - matching.running), .in_flight = matching.running});
    reading.mark_partial(std::move(jobs.gap));
    co_return reading;
  }

 private:
  void check_credentials(Params& params) const {
    if (params.missing("personalAccessToken") && params.missing("appKey") && params.missing("applicationID")) {
      params.error("personalAccessToken", "is required without a GitHub App",
                   "pass personalAccessToken or appKey from a TriggerAuthentication");
    }
    check_needs(params, "applicationID", "installationID");
    check_needs(params, "installationID", "appKey");
    check_needs(params, "appKey", "applicationID");
    check_headers(params, "personalAccessToken", {{"authorization", token_.reveal()}});
    if (!params.given("appKey")) return;
    if (const auto jwt = sign_jwt(Json::object(), app_.key); !jwt) {
      params.error("appKey", jwt.error().message, "pass the whole .pem file that GitHub made for the App");
    }
  }

  Result<HttpCall> prepare(const SourceContext& context) override {
    TRY(Url url, parse_http_url(api_));
    scope_.is_organization = runner_scope_ != "repo";
    HttpCall call = transport_.call(
        std::move(url), {{"accept", "application/vnd.github+json"}, {"x-github-api-version", "2022-11-28"}});
    call.quota = "github";
    call.request.timeout = query_timeout(context.services, transport_.timeout);
    meter(call, app_.key.empty() ? token_.reveal() : std::to_string(app_.installation), kCallsPerMinute);
    if (app_.key.empty()) {
      call.request.headers.set("authorization", "Bearer " + token_.reveal());
    } else {
      call.signer = installation_signer(context.services, app_, call);
    }
    call.conditional = use_etags_;
    return call;
  }

  bool has_label(std::string_view label) const {
    const auto is_label = [label](std::string_view own) { return equal_ignoring_case(own, label); };
    return std::ranges::any_of(labels_, is_label) ||
           (!no_default_labels_ && (is_label("self-hosted") || is_label("linux") || is_label("x64")));
  }

  bool can_run(const std::vector<std::string>& wanted) const {
    if (unlabeled_to_unlabeled_ && wanted.empty()) return labels_.empty();
    return std::ranges::all_of(wanted, [this](const std::string& label) { return has_label(label); });
  }

  github::Scope scope_;
  std::string runner_scope_;
  std::vector<std::string> labels_;
  bool no_default_labels_ = false;
  bool unlabeled_to_unlabeled_ = false;
  int64_t target_ = 0;
  bool use_etags_ = true;
  std::string api_;
  Secret token_;
  App app_;
  HttpTransport transport_;
};

constexpr const char* kSummary =
    R"(GitHub Actions jobs, queued or running, that these runners could take. A ScaledJob with the `accurate` or `eager` strategy counts only the queued ones.

A read costs two requests for each repository and one for each open run, so name the `repos` of a large owner. Objects with the same owner and credentials share their requests. GitHub lists only a user's public repositories, and at most 1,000 runs of a repository in each status. Past that, or while one of `repos` cannot be found, the target is not scaled in.

Unlike KEDA: every page of runs and jobs is read; a run that starts during a read counts once; archived repositories are skipped; `enableEtags` is on by default; finding no repository at all is a failure rather than 0; while [rate-limited](network.md#rate-limits) the trigger fails, which holds the count, rather than repeat its last value, which starts more Jobs.)";

}  // namespace

void github_runner(SourceCatalog& catalog) {
  catalog.push_back({.name = "github-runner",
                     .summary = kSummary,
                     .interval = 30s,
                     .tested_on = "a stand-in that pages, rations, answers ETags and verifies an App's signature",
                     .make = [] { return std::make_unique<GitHubRunner>(); },
                     .traits = {.queue = {{.in_flight = true}}}});
}

}  // namespace spate::sources
