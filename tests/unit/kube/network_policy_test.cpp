// What NetworkPolicies mean for the clients of a Service, and for the gateway between them.
#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <tuple>

#include "base/text.h"
#include "kube/gateway/network_policy/assessment.h"
#include "spec/yaml/yaml.h"
#include "support/random_text.h"

namespace spate::network_policy {
namespace {

using testing::HasSubstr;
using Texts = std::vector<std::string>;

Json yaml(const std::string& text) { return parse_yaml(text).value(); }

constexpr const char* kWebPorts =
    "containers: [{ports: [{name: http, containerPort: 8080}, {name: admin, containerPort: 9090},"
    " {name: dns, containerPort: 8080, protocol: UDP}]}]";

// The Service `web` in the namespace `shop` has no pod. Its ports `main` and `other` lead to `http` and to 9090.
class Cluster {
 public:
  // `namespaces` is empty for a spate that sees the whole cluster.
  explicit Cluster(Texts namespaces = {}) : namespaces_(std::move(namespaces)) {
    if (namespaces_.empty()) {
      for (const auto* ns : {"{name: shop, labels: {team: a}}", "{name: lab, labels: {team: b}}", "{name: spate}"})
        index.put_namespace(yaml(fmt::format("metadata: {}", ns)));
    }
    pod("spate", "gateway", "{app: gateway}", "10.1.0.2");
    pod("shop", "front", "{app: front, tier: one}", "10.1.0.3");
    pod("shop", "batch", "{app: batch}", "10.1.1.4");
    pod("lab", "front", "{app: front}", "10.1.1.5");
    set_template("Deployment", "{app: web, tier: two}");
  }

  void pod(const std::string& ns, const std::string& name, const std::string& labels, const std::string& ip,
           const std::string& spec = "", const std::string& status = "") {
    index.put_pod(
        yaml(fmt::format("{{metadata: {{namespace: {}, name: {}, labels: {}}}, spec: {{{}}},"
                         " status: {{podIP: '{}', {}}}}}",
                         ns, name, labels, spec, ip, status)));
  }
  void policy(const std::string& ns, const std::string& spec, const std::string& name = "rules") {
    index.put_policy(yaml(fmt::format("{{metadata: {{namespace: {}, name: {}}}, spec: {{{}}}}}", ns, name, spec)));
  }
  void set_template(const std::string& kind, const std::string& labels) {
    const auto known = profile_of_template(
        kind, yaml(fmt::format("spec: {{template: {{metadata: {{labels: {}}}, spec: {{{}}}}}}}", labels, kWebPorts)));
    future_ = index.group_of(profile_of_future_pods(&known.value(), "shop", "app=web"));
  }
  void forget_template() { future_ = index.group_of(profile_of_future_pods(nullptr, "shop", "app=web")); }

  // It is valid until the cluster next changes.
  Assessment assessment() {
    gateway_.groups = with_app("spate", "gateway");
    backends.groups = with_app("shop", "web");
    backends.groups.insert(future_.get());
    return {index, namespaces_, gateway_, backends};
  }
  std::string obstacle() { return assessment().obstacle().message; }

  // The names of the usual clients that may connect.
  std::string allowed(const std::string& port = "main") {
    Texts names;
    for (const auto& [name, ip] :
         {std::pair{"front", "10.1.0.3"}, {"batch", "10.1.1.4"}, {"lab", "10.1.1.5"}, {"outside", "192.0.2.7"}}) {
      if (assessment().allows(ip, port)) names.emplace_back(name);
    }
    return join(names, " ");
  }

  PolicyIndex index{{.group_changed = [](const PodGroup&, bool) {}, .anything_changed = [] {}}};
  Backends backends{.target_ports = {{"main", "http"}, {"other", "9090"}}};

 private:
  std::set<const PodGroup*> with_app(const std::string& ns, const std::string& app) const {
    std::set<const PodGroup*> groups;
    for (const PodGroup* group : index.groups_in(ns)) {
      const TextMap& labels = group->profile->labels.known;
      if (labels.contains("app") && labels.at("app") == app) groups.insert(group);
    }
    return groups;
  }

  Texts namespaces_;
  GatewayPods gateway_{.ns = "spate", .selector = "app=gateway"};
  std::shared_ptr<const PodGroup> future_;
};

constexpr const char* kEveryone = "front batch lab outside";
constexpr const char* kGateway =
    "{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: spate}}, podSelector: {matchLabels: {app: "
    "gateway}}}";

std::string from(const std::string& peers) { return fmt::format("ingress: [{{from: [{}]}}]", peers); }
std::string egress(const std::string& rules) { return fmt::format("policyTypes: [Egress], egress: [{}]", rules); }
std::string on(const std::string& app, const std::string& spec) {
  return fmt::format("podSelector: {{matchLabels: {{app: {}}}}}, {}", app, spec);
}
std::string by_expression(const std::string& expression) {
  return from(fmt::format("{{podSelector: {{matchExpressions: [{{{}}}]}}}}", expression));
}

TEST(NetworkPolicy, IngressRulesPickClients) {
  const std::pair<std::string, std::string> rows[] = {
      {"", ""},
      {"ingress: [{}]", kEveryone},
      {"ingress: [{from: [], ports: []}]", kEveryone},
      {"podSelector: {matchLabels: {app: other}}", kEveryone},
      {"podSelector: {matchLabels: {tier: two}}", ""},
      {on("web", "policyTypes: [Egress], ingress: [{from: [{podSelector: {}}]}]"), kEveryone},
      {on("web", "egress: [{}]"), ""},
      {from("{podSelector: {}}"), "front batch"},
      {from("{podSelector: {matchLabels: {app: front}}}"), "front"},
      {from("{namespaceSelector: {}}"), "front batch lab"},
      {from("{namespaceSelector: {matchLabels: {team: b}}}"), "lab"},
      {from("{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: lab}}}"), "lab"},
      {from("{namespaceSelector: {}, podSelector: {matchLabels: {app: front}}}"), "front lab"},
      {from("{namespaceSelector: {matchLabels: {team: b}}}, {podSelector: {matchLabels: {app: batch}}}"), "batch lab"},
      {by_expression("key: app, operator: In, values: [batch, x]"), "batch"},
      {by_expression("key: tier, operator: NotIn, values: [one]"), "batch"},
      {by_expression("key: tier, operator: Exists"), "front"},
      {by_expression("key: tier, operator: DoesNotExist"), "batch"},
      {by_expression("key: tier, operator: Newer"), ""},
      {from("{newerKindOfPeer: {}}"), ""},
      {from("{ipBlock: {cidr: 192.0.2.0/29}}"), "outside"},
      {from("{ipBlock: {cidr: 192.0.2.0/30}}"), ""},
      {from("{ipBlock: {cidr: 0.0.0.0/0, except: [10.1.1.0/24]}}"), "front outside"},
      {from("{ipBlock: {cidr: 0.0.0.0/0, except: [010.1.1.0/24]}}"), ""},
      {from("{ipBlock: {cidr: '::/0'}}"), ""},
  };
  for (const auto& [spec, want] : rows) {
    Cluster cluster;
    cluster.policy("shop", spec);
    EXPECT_EQ(cluster.allowed(), want) << spec;
    EXPECT_TRUE(want == kEveryone || cluster.assessment().restricts_clients()) << spec;
  }
}

TEST(NetworkPolicy, PortsAreThoseOfThePod) {
  const std::tuple<const char*, bool, bool> rows[] = {
      {"{port: 8080}", true, false},
      {"{port: http}", true, false},
      {"{port: admin}", false, true},
      {"{port: main}", false, false},
      {"{port: dns}", false, false},
      {"{port: 8080, protocol: UDP}", false, false},
      {"{protocol: SCTP}", false, false},
      {"{protocol: TCP}", true, true},
      {"{port: 8080, endPort: 9090}", true, true},
      {"{port: 8081, endPort: 9089}", false, false},
      {"{port: 53, protocol: UDP}, {port: 9090}", false, true},
  };
  for (const auto& [ports, to_main, to_other] : rows) {
    for (const std::string direction : {"ingress", "egress"}) {
      Cluster cluster;
      const auto rules = fmt::format("{{ports: [{}]}}", ports);
      cluster.policy("shop", direction == "egress" ? egress(rules) : "ingress: [" + rules + "]");
      EXPECT_EQ(cluster.assessment().allows("10.1.0.3", "main"), to_main) << direction << ports;
      EXPECT_EQ(cluster.assessment().allows("10.1.0.3", "other"), to_other) << direction << ports;
    }
  }
}

TEST(NetworkPolicy, AClientsEgressRulesMustLeadToThePods) {
  const std::pair<std::string, bool> rows[] = {
      {"", false},
      {"{}", true},
      {"{to: [{podSelector: {}}]}", false},
      {fmt::format("{{to: [{}]}}", kGateway), false},
      {"{to: [{namespaceSelector: {matchLabels: {team: a}}, podSelector: {matchLabels: {tier: two}}}]}", true},
      {"{to: [{ipBlock: {cidr: 10.0.0.0/8}}]}", true},
      {"{to: [{ipBlock: {cidr: 0.0.0.0/0, except: [192.0.2.0/24]}}]}", true},
      {"{to: [{ipBlock: {cidr: 0.0.0.0/0, except: [10.0.0.0/8]}}]}", false},
      // The next pod may get an address on either side.
      {"{to: [{ipBlock: {cidr: 10.1.0.0/24}}]}", false},
      {"{to: [{ipBlock: {cidr: 10.0.0.0/8, except: [10.1.0.128/25]}}]}", false},
  };
  for (const auto& [rules, want] : rows) {
    Cluster cluster;
    cluster.policy("lab", egress(rules));
    EXPECT_EQ(cluster.allowed(), want ? kEveryone : "front batch outside") << rules;
    EXPECT_TRUE(cluster.assessment().restricts_clients());
  }
}

TEST(NetworkPolicy, PoliciesAddUpAndFollowEdits) {
  Cluster cluster;
  cluster.policy("lab", "");
  EXPECT_FALSE(cluster.assessment().restricts_clients());
  cluster.policy("shop", "", "deny");
  cluster.policy("shop", from("{namespaceSelector: {matchLabels: {team: b}}}"));
  EXPECT_EQ(cluster.allowed(), "lab");
  cluster.index.put_namespace(yaml("metadata: {name: shop, labels: {team: b}}"));
  EXPECT_EQ(cluster.allowed(), "front batch lab");
  cluster.policy("shop", "ingress: [{}]");
  EXPECT_FALSE(cluster.assessment().restricts_clients());
  cluster.index.erase_policy({"shop", "rules"});
  EXPECT_EQ(cluster.allowed(), "");
}

TEST(NetworkPolicy, AClientMustReachEveryPodThatHasThePort) {
  Cluster cluster;
  cluster.policy("shop", "podSelector: {matchLabels: {tier: old}}, " + from("{podSelector: {}}"));
  EXPECT_EQ(cluster.allowed(), kEveryone);
  cluster.pod("shop", "web", "{app: web, tier: old}", "10.1.0.9");
  EXPECT_EQ(cluster.allowed("main"), kEveryone);
  EXPECT_EQ(cluster.allowed("other"), "front batch");
  EXPECT_EQ(cluster.allowed("unknown"), "");
}

TEST(NetworkPolicy, AnAddressStandsForTheLivePodsThatHaveIt) {
  Cluster cluster;
  cluster.policy("shop", from("{podSelector: {matchLabels: {app: front}}}"));
  const auto allows = [&](const char* ip) { return cluster.assessment().allows(ip, "main"); };
  cluster.pod("shop", "on-host", "{app: front}", "192.0.2.7", "hostNetwork: true");
  EXPECT_FALSE(allows("192.0.2.7"));
  cluster.pod("shop", "dual", "{app: front}", "10.1.0.8", "", "podIPs: [{ip: 10.1.0.8}, {ip: 'fd00::8'}]");
  EXPECT_TRUE(allows("10.1.0.8") && allows("fd00:0:0::8") && allows("::ffff:10.1.0.8"));
  EXPECT_FALSE(allows("fd00::9") || allows("nonsense"));

  cluster.pod("shop", "heir", "{app: batch}", "10.1.0.8");
  EXPECT_FALSE(allows("10.1.0.8"));
  cluster.pod("shop", "heir", "{app: batch}", "10.1.0.8", "", "phase: Succeeded");
  EXPECT_TRUE(allows("10.1.0.8"));
  cluster.pod("shop", "dual", "{app: front}", "10.1.0.8", "", "phase: Failed");
  EXPECT_FALSE(allows("10.1.0.8") || allows("fd00::8"));
}

TEST(NetworkPolicy, AnUnknownAddressMayBeAPodThatIsStarting) {
  Cluster cluster;
  cluster.policy("lab", egress(""));
  cluster.pod("shop", "new", "{app: front}", "", "nodeName: a");
  cluster.pod("lab", "new", "{app: front}", "");
  EXPECT_TRUE(cluster.assessment().is_certain("10.1.0.8", "main"));
  cluster.pod("lab", "new", "{app: front}", "", "nodeName: a");
  EXPECT_FALSE(cluster.assessment().is_certain("10.1.0.8", "main"));
  EXPECT_TRUE(cluster.assessment().is_certain("10.1.0.3", "main"));
  cluster.pod("lab", "new", "{app: front}", "10.1.0.8", "nodeName: a");
  EXPECT_TRUE(cluster.assessment().is_certain("10.1.0.9", "main"));
  EXPECT_FALSE(cluster.assessment().allows("10.1.0.8", "main"));
}

void expect_obstacle(Cluster& cluster, const std::string& want, const std::string& context) {
  const std::string obstacle = cluster.obstacle();
  EXPECT_EQ(obstacle.empty(), want.empty()) << context << ": " << obstacle;
  EXPECT_THAT(obstacle, HasSubstr(want)) << context;
  EXPECT_TRUE(obstacle.empty() || (obstacle.contains("/rules ") && obstacle.contains("(fix: "))) << obstacle;
}

TEST(NetworkPolicyObstacle, NamesThePolicyThatIsInTheGatewaysWay) {
  const std::string to_web = "{to: [{namespaceSelector: {}, podSelector: {matchLabels: {app: web}}}]}";
  const auto to_gateway = [](const char* ports) { return fmt::format(", {{to: [{}], ports: [{}]}}", kGateway, ports); };
  const std::tuple<const char*, std::string, const char*> rows[] = {
      {"shop", "", "add an ingress rule from the pods app=gateway in namespace spate"},
      {"shop", from(kGateway), ""},
      {"shop", from("{ipBlock: {cidr: 0.0.0.0/0}}"), "add an ingress rule"},
      {"shop", fmt::format("ingress: [{{from: [{}], ports: [{{port: http}}]}}]", kGateway), "port 9090"},
      {"spate", egress(""), "an egress rule to namespace shop"},
      {"spate", egress(to_web), ""},
      {"spate", from("{podSelector: {}}"), "keeps clients from the gateway"},
      {"spate", "ingress: [{ports: [{port: 20000, endPort: 31998}]}]", "ports 20000 to 31999"},
      {"spate", "ingress: [{ports: [{port: 20000, endPort: 31999}]}]", ""},
      {"shop", on("front", egress(to_web)), "but not to the gateway"},
      {"shop", on("front", egress(to_web + to_gateway("{port: 8080}"))), "but not to the gateway"},
      {"shop", on("front", egress(to_web + to_gateway("{port: 20000, endPort: 31999}"))), ""},
      {"shop", on("front", egress("")), ""},
      {"shop", on("absent", egress(to_web)), ""},
      {"lab", egress(to_web), ""},
  };
  for (const auto& [ns, spec, want] : rows) {
    Cluster cluster;
    cluster.policy(ns, spec);
    expect_obstacle(cluster, want, spec);
  }
}

TEST(NetworkPolicyObstacle, AnotherTenantsClientCountsOnlyIfTheServiceNamesItAndHasADirectPath) {
  Cluster cluster;
  cluster.policy("lab", egress("{to: [{namespaceSelector: {matchLabels: {team: a}}}]}"));
  cluster.policy("shop", from(fmt::format("{}, {{namespaceSelector: {{matchLabels: {{team: b}}}}}}", kGateway)));
  EXPECT_THAT(cluster.obstacle(), HasSubstr("lab/rules lets its pods connect"));
  cluster.backends.has_direct_path = false;
  EXPECT_EQ(cluster.obstacle(), "");
}

TEST(NetworkPolicyObstacle, ArisesIfTheFuturePodsAreNotKnownWellEnough) {
  const std::string by_name = "podSelector: {matchLabels: {statefulset.kubernetes.io/pod-name: web-0}}";
  const std::string to_tier = on("front", egress("{to: [{podSelector: {matchLabels: {tier: two}}}]}"));
  // An empty kind has no template.
  const std::tuple<std::string, std::string, const char*, const char*> rows[] = {
      {"Deployment", by_name, "", kEveryone},
      {"StatefulSet", by_name, "cannot tell whether NetworkPolicy", ""},
      {"", "podSelector: {matchLabels: {tier: db}}", "cannot tell whether NetworkPolicy", ""},
      {"", on("db", "ingress: []"), "", kEveryone},
      {"", on("web", from(fmt::format("{}, {{podSelector: {{}}}}", kGateway))), "", "front batch"},
      {"", on("web", "ingress: [{ports: [{port: 8080}, {port: 9090}]}]"), "covers port http", ""},
      {"", to_tier, "cannot tell whether NetworkPolicy", "batch lab outside"},
  };
  for (const auto& [kind, spec, want, allowed] : rows) {
    Cluster cluster;
    if (kind.empty()) cluster.forget_template();
    if (!kind.empty()) cluster.set_template(kind, "{app: web}");
    cluster.policy("shop", spec);
    expect_obstacle(cluster, want, spec);
    EXPECT_EQ(cluster.allowed(), allowed) << spec;
  }
}

TEST(NetworkPolicyObstacle, ArisesIfAPolicySelectsNamespacesThatSpateCannotSee) {
  const auto admit = [](const char* selector) {
    return from(fmt::format("{}, {{namespaceSelector: {{{}}}}}", kGateway, selector));
  };
  const std::pair<std::string, const char*> rows[] = {
      {admit("matchLabels: {kubernetes.io/metadata.name: lab}"), ""},
      {admit("matchLabels: {kubernetes.io/metadata.name: far}"), "cannot see"},
      {admit("matchLabels: {team: b}"), "cannot see"},
      {admit(""), "cannot see"},
      {"ingress: [{}, {from: [{namespaceSelector: {}}]}]", ""},
      {egress("{to: [{namespaceSelector: {matchLabels: {team: a}}}]}"), "cannot see"},
      {egress("{to: [{namespaceSelector: {matchLabels: {team: a}}}], ports: [{port: 53}]}"), ""},
  };
  for (const auto& [spec, want] : rows) {
    Cluster cluster({"shop", "lab", "spate"});
    cluster.policy("shop", spec);
    expect_obstacle(cluster, want, spec);
  }
}

// Random policies, and a plain reading of the rules of NetworkPolicy to compare with. A selector is a set of pods and
// namespaces that is worked out here in advance, so the two share no code.
class RandomPolicies {
 public:
  struct Pod {
    std::string ns;  // Empty for a host outside the cluster.
    std::string app;
    std::string ip;
  };

  explicit RandomPolicies(unsigned seed) : random_(seed) {}

  // Returns the policy's namespace and spec.
  std::pair<std::string, std::string> put(const std::string& name) {
    const std::string ns = name < "c" ? "shop" : "lab";
    Written& policy = policies_[name] = {.ns = ns, .pods = &pick(pod_selectors_)};
    Texts fields{"podSelector: " + policy.pods->text};
    const size_t types = 1 + random_.below(3);
    fields.push_back(fmt::format("policyTypes: [{}]", Texts{"", "Ingress", "Egress", "Ingress, Egress"}[types]));
    for (const size_t side : {0, 1}) {
      policy.isolates[side] = (types >> side & 1) != 0;
      Texts rules;
      for (size_t count = random_.below(3); count > 0; --count)
        rules.push_back(add_rule(policy.rules[side], side == 0 ? "from" : "to"));
      fields.push_back(fmt::format("{}: [{}]", side == 0 ? "ingress" : "egress", join(rules, ", ")));
    }
    return {ns, join(fields, ", ")};
  }

  bool allows(const Pod& client, const Pod& server, const std::string& port) const {
    return side_allows(0, server, client, port) && side_allows(1, client, server, port);
  }

 private:
  struct Choice {
    std::string text;
    std::string members;  // Separated by spaces.

    bool has(const std::string& member) const { return std::ranges::count(split(members, ' '), member) > 0; }
  };
  struct WrittenPeer {
    const Choice* pods = nullptr;
    const Choice* namespaces = nullptr;
    const Choice* block = nullptr;
  };
  struct WrittenRule {
    std::vector<WrittenPeer> peers;
    const Choice* ports = nullptr;
  };
  struct Written {
    std::string ns;
    const Choice* pods = nullptr;
    std::array<bool, 2> isolates{};
    std::array<std::vector<WrittenRule>, 2> rules;
  };

  const Choice& pick(const std::vector<Choice>& choices) { return choices[random_.below(choices.size())]; }

  std::string add_rule(std::vector<WrittenRule>& rules, const char* field) {
    WrittenRule& rule = rules.emplace_back(WrittenRule{.ports = &pick(ports_)});
    Texts peers;
    for (size_t count = random_.below(3); count > 0; --count) {
      const size_t kind = random_.below(4);
      const WrittenPeer peer{.pods = (kind & 1) != 0 ? &pick(pod_selectors_) : nullptr,
                             .namespaces = (kind & 2) != 0 ? &pick(namespace_selectors_) : nullptr,
                             .block = kind == 0 ? &pick(blocks_) : nullptr};
      Texts fields;
      if (peer.pods != nullptr) fields.push_back("podSelector: " + peer.pods->text);
      if (peer.namespaces != nullptr) fields.push_back("namespaceSelector: " + peer.namespaces->text);
      if (peer.block != nullptr) fields.push_back("ipBlock: " + peer.block->text);
      peers.push_back("{" + join(fields, ", ") + "}");
      rule.peers.push_back(peer);
    }
    return fmt::format("{{{}: [{}], ports: [{}]}}", field, join(peers, ", "), rule.ports->text);
  }

  bool side_allows(size_t side, const Pod& own, const Pod& other, const std::string& port) const {
    bool isolated = false;
    for (const auto& [name, policy] : policies_) {
      if (!policy.isolates[side] || policy.ns != own.ns || !policy.pods->has(own.app)) continue;
      isolated = true;
      const auto picks = [&](const WrittenPeer& peer) {
        if (peer.block != nullptr) return peer.block->has(other.ip);
        return (peer.namespaces != nullptr ? peer.namespaces->has(other.ns) : other.ns == policy.ns) &&
               (peer.pods == nullptr || peer.pods->has(other.app));
      };
      for (const WrittenRule& rule : policy.rules[side]) {
        if (rule.ports->has(port) && (rule.peers.empty() || std::ranges::any_of(rule.peers, picks))) return true;
      }
    }
    return !isolated;
  }

  const std::vector<Choice> pod_selectors_{
      {"{}", "web front batch"},
      {"{matchLabels: {app: web}}", "web"},
      {"{matchLabels: {tier: two}}", "web"},
      {"{matchExpressions: [{key: app, operator: In, values: [front, web]}]}", "web front"},
      {"{matchExpressions: [{key: tier, operator: NotIn, values: [two]}]}", "front batch"},
      {"{matchLabels: {app: batch}, matchExpressions: [{key: tier, operator: DoesNotExist}]}", "batch"}};
  const std::vector<Choice> namespace_selectors_{{"{}", "shop lab"},
                                                 {"{matchLabels: {team: a}}", "shop"},
                                                 {"{matchLabels: {kubernetes.io/metadata.name: lab}}", "lab"}};
  const std::vector<Choice> blocks_{{"{cidr: 10.0.0.0/8}", "10.1.0.3 10.1.1.4 10.1.1.5 10.1.0.9"},
                                    {"{cidr: 0.0.0.0/0, except: [10.1.0.0/16]}", "192.0.2.7"},
                                    {"{cidr: 192.0.2.8/29}", ""}};
  const std::vector<Choice> ports_{{"", "main other"},
                                   {"{port: http}", "main"},
                                   {"{port: 9090}", "other"},
                                   {"{port: 8000, endPort: 8999}, {port: 9090, protocol: UDP}", "main"},
                                   {"{protocol: UDP}", ""}};
  RandomText random_;
  std::map<std::string, Written> policies_;
};

TEST(NetworkPolicyProperty, AgreesWithAPlainReadingAndAllowsNoMoreWhenLessIsKnown) {
  const RandomPolicies::Pod server{"shop", "web", "10.1.0.9"};
  const RandomPolicies::Pod clients[] = {{"shop", "front", "10.1.0.3"},
                                         {"shop", "batch", "10.1.1.4"},
                                         {"lab", "front", "10.1.1.5"},
                                         {"", "", "192.0.2.7"}};
  std::array<int, 2> verdicts{};
  for (unsigned seed = 1; seed <= 40; ++seed) {
    RandomPolicies policies(seed);
    Cluster informed;
    Cluster uninformed({"shop", "lab", "spate"});
    uninformed.forget_template();
    for (const auto* name : {"a", "c", "b", "a", "d", "c", "b"}) {
      const auto [ns, spec] = policies.put(name);
      informed.policy(ns, spec, name);
      uninformed.policy(ns, spec, name);
      for (const auto& client : clients) {
        for (const auto* port : {"main", "other"}) {
          SCOPED_TRACE(fmt::format("seed {}, from {} to {}, after {}", seed, client.ip, port, spec));
          const bool want = policies.allows(client, server, port);
          ++verdicts[want ? 1 : 0];
          ASSERT_EQ(informed.assessment().allows(client.ip, port), want);
          ASSERT_TRUE(want || !uninformed.assessment().allows(client.ip, port));
          ASSERT_TRUE(want ||
                      (informed.assessment().restricts_clients() && uninformed.assessment().restricts_clients()));
        }
      }
    }
  }
  EXPECT_GT(std::ranges::min(verdicts), 400);
}

}  // namespace
}  // namespace spate::network_policy
