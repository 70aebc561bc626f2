// The `selenium-grid` trigger, which scales the nodes for one kind of browser on the sessions that run or wait in a
// Selenium Grid.

#include <algorithm>
#include <array>
#include <cmath>

#include "base/text.h"
#include "sources/http/graphql.h"
#include "sources/http/json.h"
#include "sources/http/params.h"
#include "sources/http/source.h"
#include "sources/http/transport.h"
#include "sources/queues/wait_target.h"

namespace spate::sources {
namespace {

constexpr std::string_view kQuery =
    "{ nodesInfo { nodes { status sessionCount maxSession stereotypes sessions { slot { stereotype } } } } "
    "sessionsInfo { sessionQueueRequests } }";
constexpr std::string_view kDownloads = "se:downloadsEnabled";

// Platform names in one group match each other. A family's name (`mac`) does not match its versions (`sonoma`).
constexpr auto kPlatformGroups = std::to_array<std::string_view>({
    "||any|",
    "|linux|bsd|solaris|",
    "|android|dalvik|",
    "|mac|darwin|macos|mac os x|os x|",
    "|xp|windows xp|winnt|windows_nt|windows nt|windows server 2003|windows server 2008|windows server 2012|"
    "windows vista|windows 7|win7|windows 8|win8|windows 8.1|win8.1|windows 10|win10|windows 11|win11|",
    "|snow leopard|mountain lion|mavericks|yosemite|el capitan|sierra|high sierra|mojave|catalina|big sur|monterey|"
    "ventura|sonoma|sequoia|",
});

std::string platform_group(std::string_view platform) {
  const std::string name = to_lower(platform);
  if (name.starts_with("macos 1") || name.starts_with("os x 1")) return std::string(kPlatformGroups.back());
  const auto* const group =
      std::ranges::find_if(kPlatformGroups, [&](std::string_view names) { return names.contains("|" + name + "|"); });
  return group == kPlatformGroups.end() ? name : std::string(*group);
}

// Whether the capability is a vendor option of a browser or of the Grid. Those play no part in matching.
bool is_extension(std::string_view capability) {
  return std::ranges::any_of(std::array{"goog:", "moz:", "ms:", "se:"},
                             [capability](const char* prefix) { return capability.starts_with(prefix); });
}

// The Grid gives capabilities as JSON within a string.
Result<Json> parse_embedded_json(JsonView text) {
  auto json = Json::parse(text.text());
  if (!json) return fail(ErrorKind::malformed_reply, "the reply has capabilities that are not JSON");
  return json;
}

class SeleniumGrid final : public HttpSource {
 public:
  void declare(Params& params) override {
    params.add(url_, "url", "The Grid's GraphQL endpoint, as in `http://hub:4444/graphql`.")
        .from({kAuth, kMetadata})
        .required();
    params.add(browser_, "browserName", "The nodes' browser, as requests name it.").tenant_may_set();
    params.add(session_browser_, "sessionBrowserName", "The browser's name in a node's slots, if that differs.")
        .tenant_may_set();
    params
        .add(version_, "browserVersion",
             "The nodes' browser version. A request must ask for a prefix of it, or both must be empty.")
        .tenant_may_set();
    params.add(platform_, "platformName", "The nodes' platform. Empty matches only requests for `any` or none.")
        .tenant_may_set();
    params
        .add(capabilities_text_, "capabilities", "Further capabilities that a request must ask for, as a JSON object.")
        .tenant_may_set();
    params.add(downloads_, "enableManagedDownloads", "The nodes can serve `se:downloadsEnabled`.")
        .or_default("true")
        .tenant_may_set();
    params.add(sessions_per_node_, "nodeMaxSessions", "Sessions that a new node takes.")
        .above(0)
        .or_default("1")
        .tenant_may_set();
    params.add(activation_, "activationThreshold", "Active above this value.").or_default("0");
    params.add(username_, "username", "User.").from({kAuth, kEnv}).tenant_may_set();
    params.add(password_, "password", "Password.").from({kAuth, kEnv}).tenant_may_set();
    params.add(scheme_, "authType", "`Basic`, or the word before `accessToken`, such as `Bearer`.")
        .from({kAuth, kEnv})
        .tenant_may_set();
    params.add(token_, "accessToken", "Token, in place of a user.").from({kAuth, kEnv}).tenant_may_set();
    transport_.declare(params);
  }

  void check(Params& params) override {
    check_http_url(params, "url", url_);
    check_headers(params, "accessToken", login());
    TlsParams::check(params);
    capabilities_ = Json::parse(capabilities_text_.empty() ? "{}" : capabilities_text_).value_or(Json());
    if (!capabilities_.is_object()) {
      params.error("capabilities", "is not a JSON object", R"(write it as in {"myApp:pool": "nightly"})");
    }
  }

  std::string describe() const override {
    return browser_.empty() ? poll_group() : poll_group() + " browser " + quote(trim(browser_ + " " + version_));
  }
  // All node pools of one Grid share a request.
  std::string poll_group() const override { return shown_url(url_); }

 private:
  // The sessions and free slots on one node that match this trigger's browser.
  struct Load {
    int64_t sessions = 0;
    int64_t free_slots = 0;
  };

  Headers login() const {
    const bool basic = equal_ignoring_case(scheme_, "Basic");
    if (basic || token_.empty() || (scheme_.empty() && !username_.empty())) return basic_login(username_, password_);
    return {{"authorization", trim(scheme_ + " " + token_.reveal())}};
  }

  Result<HttpCall> prepare(const SourceContext& /*context*/) override {
    TRY(Url url, parse_http_url(url_));
    HttpCall call = transport_.call(std::move(url), login());
    post_graphql(call, kQuery);
    return call;
  }

  Result<Reading> interpret(const HttpResponse& reply) const override {
    TRY(const Json data, graphql_data(reply));
    TRY(const auto queue, pick_list(data["sessionsInfo"], "sessionQueueRequests"));
    TRY(const auto nodes, pick_list(data["nodesInfo"], "nodes"));
    int64_t waiting = 0;
    for (const JsonView text : queue) {
      TRY(const Json request, parse_embedded_json(text));
      waiting += matches(request, browser_) ? 1 : 0;
    }
    const auto queued = static_cast<double>(waiting);
    int64_t sessions = 0;
    for (const JsonView node : nodes) {
      TRY(const Load load, load_of(node));
      sessions += load.sessions;
      waiting -= std::min(waiting, load.free_slots);
    }
    const double new_nodes = std::ceil(static_cast<double>(waiting) / static_cast<double>(sessions_per_node_));
    std::vector<std::string> name{"selenium-grid", browser_, version_, platform_};
    std::erase(name, "");
    Reading reading =
        simple_reading(metric_name(join(name, "-")), new_nodes + static_cast<double>(sessions), 1, activation_);
    reading.metrics.front().taken = static_cast<double>(sessions);
    set_queue(reading, {.length = queued, .in_flight = sessions});
    return reading;
  }

  Result<Load> load_of(JsonView node) const {
    const auto count = [](JsonView number) { return std::clamp<int64_t>(number.integer().value_or(0), 0, INT32_MAX); };
    Load load;
    for (const JsonView session : node["sessions"].items()) {
      TRY(const Json stereotype, parse_embedded_json(session["slot"]["stereotype"]));
      load.sessions += is_our_slot(stereotype) ? 1 : 0;
    }
    if (!equal_ignoring_case(node["status"].text(), "UP")) return load;
    TRY(const Json stereotypes, parse_embedded_json(node["stereotypes"]));
    int64_t slots = 0;
    for (const JsonView kind : stereotypes.items()) slots += is_our_slot(kind["stereotype"]) ? count(kind["slots"]) : 0;
    const int64_t room = count(node["maxSession"]) - count(node["sessionCount"]);
    load.free_slots = std::max<int64_t>(0, std::min(slots - load.sessions, room));
    return load;
  }

  bool is_our_slot(JsonView stereotype) const {
    return matches(stereotype, browser_) || (!session_browser_.empty() && matches(stereotype, session_browser_));
  }

  // Whether a request's capabilities, or a slot's stereotype, match the nodes that this trigger scales.
  bool matches(JsonView candidate, std::string_view browser) const {
    const std::string_view version = candidate["browserVersion"].text();
    const bool can_download = downloads_ || capabilities_[kDownloads].boolean() == true;
    return equal_ignoring_case(candidate["browserName"].text(), browser) &&
           (version.empty() ? version_.empty() : version_.starts_with(version)) &&
           platform_group(candidate["platformName"].text()) == platform_group(platform_) &&
           (can_download || candidate[kDownloads].boolean() != true) &&
           std::ranges::all_of(capabilities_.members(), [candidate](const auto& required) {
             return is_extension(required.first) || candidate[required.first] == required.second;
           });
  }

  std::string url_;
  std::string browser_;
  std::string session_browser_;
  std::string version_;
  std::string platform_;
  std::string capabilities_text_;
  Json capabilities_;
  bool downloads_ = true;
  int64_t sessions_per_node_ = 1;
  double activation_ = 0;
  std::string username_;
  Secret password_;
  std::string scheme_;
  Secret token_;
  HttpTransport transport_;
};

}  // namespace

void selenium_grid(SourceCatalog& catalog) {
  catalog.push_back(
      {.name = "selenium-grid",
       .summary = "The nodes that a Selenium Grid needs for one kind of browser.\n\n"
                  "Matching requests in the queue first take the free matching slots of nodes that are up. The value "
                  "is the rest divided by `nodeMaxSessions` and rounded up, plus the matching sessions that run. The "
                  "target is 1. A ScaledJob with the `accurate` or `eager` strategy leaves those sessions out.\n\n"
                  "Unlike KEDA: a node takes no more requests than it has matching slots; a GraphQL error is a failure "
                  "rather than 0; `capabilities` that are not JSON are refused." +
                  wait_target_note("An item is a matching request, and is in flight for as long as its session runs."),
       .interval = 5s,
       .tested_on = "a real Grid, with a session of Chromium",
       .make = [] { return std::make_unique<SeleniumGrid>(); },
       .traits = {.queue = {{.in_flight = true}}}});
}

}  // namespace spate::sources
