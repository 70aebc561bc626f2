// What NetworkPolicies watches, and when it tells its owner of a change.
#include <gmock/gmock.h>

#include <set>

#include "kube/gateway/network_policy/network_policies.h"
#include "net/socket/network.h"
#include "spec/yaml/yaml.h"

namespace spate {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// An API server that only lists and watches, in virtual time.
class NetworkPolicyWatch : public testing::Test {
 protected:
  NetworkPolicyWatch() {
    log::configure({.sink = [](std::string_view) {}});
    services_.provide(idle_loop_);
    services_.provide(network_);
    services_.provide(transport_);
    api_.emplace(services_, ClusterConfig{.server = parse_url("https://api.invalid").value()});
    workloads_.emplace(*api_, std::vector<std::string>());
    policies_.emplace(*api_, *workloads_, std::vector<std::string>(), "spate", "app=gateway");
    put_pod("spate", "gateway", "{app: gateway}", "10.1.0.2");
    put_pod("shop", "front", "{app: front}", "10.1.0.3");
    put_deployment("{app: web}");
  }
  void TearDown() override { log::configure({}); }

  std::unique_ptr<ServicePolicy> open(std::string selector = "app=web") {
    auto policy = policies_->open({{"apps/v1", "Deployment", "shop", "web"}, std::move(selector), {{"", "80"}}},
                                  [this] { ++changes; });
    loop.advance(1s);
    return policy;
  }

  void put(const std::string& plural, const std::string& ns, const std::string& name, const std::string& fields,
           const std::string& labels = "{}") {
    const Json object =
        parse_yaml(fmt::format("{{metadata: {{namespace: {}, name: {}, labels: {}, resourceVersion: '9'}}, {}}}", ns,
                               name, labels, fields))
            .value();
    objects_[plural][name] = object;
    announce(plural, "MODIFIED", object);
  }
  void erase(const std::string& plural, const std::string& name) {
    announce(plural, "DELETED", objects_[plural].extract(name).mapped());
  }
  void put_pod(const std::string& ns, const std::string& name, const std::string& labels, const std::string& ip) {
    put("pods", ns, name, fmt::format("status: {{podIP: {}}}", ip), labels);
  }
  void put_deployment(const std::string& labels) {
    put("deployments", "shop", "web",
        fmt::format("spec: {{selector: {{matchLabels: {{app: web}}}},"
                    " template: {{metadata: {{labels: {}}}, spec: {{containers: [{{}}]}}}}}}",
                    labels));
  }
  void put_policy(const std::string& spec) { put("networkpolicies", "shop", "rules", "spec: " + spec); }

  std::set<std::string> watched() const {
    std::set<std::string> plurals;
    for (const Reply* watch : watches_) plurals.insert(watch->plural);
    return plurals;
  }

  VirtualLoop loop;
  std::string forbidden;
  int changes = 0;

 private:
  struct Reply final : HttpExchange {
    Reply(int code, std::string text) : body(std::move(text)) { status = code; }
    ~Reply() override {
      if (watches != nullptr) watches->erase(this);
    }

    Task<Result<>> start(const HttpRequest&) override { co_return {}; }
    Task<Result<std::string>> next() override {
      while (watches != nullptr && body.empty()) co_await grew.wait();
      co_return std::exchange(body, {});
    }
    bool worth_retrying(const HttpRequest&) const override { return false; }

    std::string body;
    std::string plural;
    std::set<Reply*>* watches = nullptr;  // Set for a watch.
    Signal grew;
  };

  void announce(const std::string& plural, const char* type, const Json& object) {
    for (Reply* watch : watches_) {
      if (watch->plural != plural) continue;
      watch->body += Json::object({{"type", type}, {"object", object}}).dump() + "\n";
      watch->grew.notify_all();
    }
    loop.advance(1s);
  }

  Task<Result<std::unique_ptr<HttpExchange>>> answer(HttpRequest request) {
    co_await sleep_for(10ms);
    const std::string plural = request.url.path.substr(request.url.path.rfind('/') + 1);
    if (plural == forbidden) co_return std::make_unique<Reply>(kForbidden, R"({"message":"it is forbidden"})");
    auto reply = std::make_unique<Reply>(200, "");
    if (request.url.query.contains("watch=true")) {
      reply->plural = plural;
      reply->watches = &watches_;
      watches_.insert(reply.get());
    } else {
      Json items = Json::array();
      for (const auto& [name, object] : objects_[plural]) items.push(object);
      reply->body = Json::object({{"metadata", Json::object({{"resourceVersion", "9"}})}, {"items", items}}).dump();
    }
    co_return std::move(reply);
  }

  std::map<std::string, std::map<std::string, Json>> objects_;
  std::set<Reply*> watches_;
  EventLoop idle_loop_;
  Network network_{idle_loop_, {}};
  ApiTransport transport_ = [this](HttpRequest request) { return answer(std::move(request)); };
  ServiceLocator services_{loop};
  std::optional<Api> api_;
  std::optional<Workloads> workloads_;
  std::optional<NetworkPolicies> policies_;
};

TEST_F(NetworkPolicyWatch, WatchesPodsOnlyWhileThereIsAPolicyAndAService) {
  EXPECT_THAT(watched(), IsEmpty());
  auto service = open();
  EXPECT_THAT(watched(), ElementsAre("networkpolicies"));
  EXPECT_TRUE(service->known() && !service->restricts_clients() && service->allows("192.0.2.7", ""));

  put_policy("{ingress: [{from: [{namespaceSelector: {}}]}]}");
  EXPECT_THAT(watched(), ElementsAre("deployments", "namespaces", "networkpolicies", "pods"));
  EXPECT_TRUE(service->restricts_clients() && service->allows("10.1.0.3", ""));
  EXPECT_FALSE(service->allows("192.0.2.7", ""));

  erase("networkpolicies", "rules");
  EXPECT_THAT(watched(), ElementsAre("networkpolicies"));
  EXPECT_TRUE(!service->restricts_clients() && service->allows("192.0.2.7", ""));
  EXPECT_EQ(changes, 3);

  put_policy("{}");
  EXPECT_THAT(service->obstacle(), HasSubstr("shop/rules keeps the gateway"));
  service.reset();
  loop.advance(1s);
  EXPECT_THAT(watched(), IsEmpty());
}

TEST_F(NetworkPolicyWatch, FollowsTheTemplateAndThePodsWithOrWithoutASelector) {
  put_policy("{podSelector: {matchLabels: {tier: closed}}}");
  const auto with_selector = open();
  const auto without = open("");
  const auto expect_closed = [&](bool closed) {
    for (const auto* service : {with_selector.get(), without.get()}) {
      EXPECT_EQ(service->obstacle().empty(), !closed);
      EXPECT_EQ(service->allows("10.1.0.3", ""), !closed);
    }
    EXPECT_EQ(std::exchange(changes, 0), 2);
  };
  expect_closed(false);
  put_deployment("{app: web, tier: closed}");
  expect_closed(true);
  put_pod("shop", "web", "{app: web, tier: closed}", "10.1.0.9");
  put_deployment("{app: web}");
  put_pod("shop", "other", "{app: other}", "10.1.0.10");
  EXPECT_EQ(changes, 0);
  erase("pods", "web");
  expect_closed(false);
  put_pod("shop", "web", "{app: web, tier: closed}", "10.1.0.9");
  expect_closed(true);
}

TEST_F(NetworkPolicyWatch, AClientThatCannotReachTheGatewayIsAnObstacleWhileItExists) {
  put_policy("{podSelector: {matchLabels: {app: batch}}, policyTypes: [Egress], egress: [{to: [{podSelector: {}}]}]}");
  const auto service = open();
  EXPECT_EQ(service->obstacle(), "");
  put_pod("shop", "a", "{app: batch, run: a}", "10.1.0.8");
  put_pod("shop", "b", "{app: batch, run: b}", "10.1.0.9");
  erase("pods", "a");
  EXPECT_THAT(service->obstacle(), HasSubstr("but not to the gateway"));
  erase("pods", "b");
  EXPECT_EQ(service->obstacle(), "");
}

TEST_F(NetworkPolicyWatch, AMissingRightIsAnObstacleUntilItIsGranted) {
  put_policy("{ingress: [{}]}");
  for (const std::string plural : {"networkpolicies", "pods", "namespaces"}) {
    forbidden = plural;
    const auto service = open();
    ASSERT_TRUE(service->known());
    EXPECT_THAT(service->obstacle(), HasSubstr("(fix: let it list and watch " + plural));
    EXPECT_TRUE(service->restricts_clients() && !service->allows("10.1.0.3", ""));
    forbidden.clear();
    loop.advance(20s);
    EXPECT_EQ(service->obstacle(), "");
    EXPECT_TRUE(service->allows("10.1.0.3", ""));
  }
}

TEST_F(NetworkPolicyWatch, WithoutTheRightToListTheTargetItsTemplateIsUnknown) {
  forbidden = "deployments";
  put_policy("{podSelector: {matchLabels: {tier: closed}}}");
  const auto service = open();
  EXPECT_THAT(service->obstacle(), HasSubstr("cannot tell whether NetworkPolicy shop/rules selects"));
}

}  // namespace
}  // namespace spate
