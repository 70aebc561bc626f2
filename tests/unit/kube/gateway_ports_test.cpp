// The gateway's port numbers, and the EndpointSlices that carry them.
#include <gmock/gmock.h>

#include <random>

#include "kube/gateway/port_table.h"
#include "kube/gateway/slice_manifest.h"

namespace spate {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

const ObjectName kShop{"default", "shop"};
const ObjectName kBlog{"default", "blog"};

TEST(PortTable, KeepsAPortWhileTheServiceHasIt) {
  PortTable table(0);
  EXPECT_THAT(*table.assign(kShop, {"http", "grpc"}), ElementsAre(20'000, 20'001));
  EXPECT_THAT(*table.assign(kShop, {"admin", "grpc"}), ElementsAre(20'002, 20'001));
}

TEST(PortTable, DoesNotHandOnAPortThatWasJustFreed) {
  PortTable table(0);
  ASSERT_THAT(*table.assign(kShop, {""}), ElementsAre(20'000));
  table.release(kShop);
  EXPECT_THAT(*table.assign(kBlog, {""}), ElementsAre(20'001));
}

TEST(PortTable, AdoptsOnlyTheFirstClaimToAPortInItsRange) {
  PortTable table(0);
  table.adopt(kShop, "", 20'000);
  table.adopt(kShop, "", 25'000);
  table.adopt(kBlog, "", 20'000);
  table.adopt(kBlog, "", 7729);
  EXPECT_THAT(*table.assign(kBlog, {""}), ElementsAre(20'001));
  EXPECT_THAT(*table.assign(kShop, {""}), ElementsAre(20'000));
}

TEST(PortTable, LeavesPortsForOtherNamespacesUntilAllAreUsed) {
  PortTable table(7);
  for (const char* ns : {"a", "b", "c"}) {
    for (int i = 0; i < PortTable::kMostInNamespace; ++i) ASSERT_TRUE(table.assign({ns, std::to_string(i)}, {""}));
    EXPECT_THAT(table.assign({ns, "more"}, {""}).error().message, HasSubstr("this namespace has used its 4000 ports"));
  }
  EXPECT_THAT(table.assign(kShop, {""}).error().message, HasSubstr("all 12000 ports"));
  table.release({"b", "0"});
  EXPECT_TRUE(table.assign(kShop, {""}));
}

TEST(PortTable, NeverGivesOnePortToTwoServices) {
  for (unsigned seed = 0; seed < 20; ++seed) {
    std::mt19937 random(seed);
    PortTable table(PortTable::kCount - 50);
    std::map<ObjectName, std::vector<uint16_t>> given;
    for (int step = 0; step < 200; ++step) {
      const ObjectName service{"default", std::to_string(random() % 10)};
      std::vector<std::string> names{"a", "b", "c"};
      names.resize(random() % 4);
      table.adopt(service, "c", static_cast<uint16_t>(kFirstGatewayPort + random() % 50));
      given[service] = *table.assign(service, names);
      std::multiset<uint16_t> all;
      for (const auto& [name, ports] : given) all.insert(ports.begin(), ports.end());
      for (const uint16_t port : all) ASSERT_EQ(all.count(port), 1) << "seed " << seed;
    }
  }
}

SlicePlan dual_stack_plan() {
  return {.service = kShop,
          .families = {"IPv4", "IPv6"},
          .ports = {{.name = "web", .number = 20'007, .app_protocol = "http"}},
          .gateways = {{"node-1", {"10.0.0.5", "fd00::5"}}, {"node-2", {"10.0.1.5"}}},
          .owner = Json::object({{"kind", "ClusterRole"}}),
          .controller = "spate/spate"};
}

TEST(SliceManifests, HaveTheGatewaysOfEachFamily) {
  const auto slices = *slice_manifests(dual_stack_plan());
  ASSERT_EQ(slices.size(), 2);
  EXPECT_EQ(slices.at("shop-spate-ipv4")["endpoints"].items().size(), 2);
  const Json& ipv6 = slices.at("shop-spate-ipv6");
  EXPECT_EQ(ipv6["endpoints"].dump(), R"([{"addresses":["fd00::5"],)"
                                      R"("conditions":{"ready":true,"serving":true,"terminating":false},)"
                                      R"("nodeName":"node-1"}])");
  EXPECT_EQ(ipv6["ports"].dump(), R"([{"name":"web","port":20007,"protocol":"TCP","appProtocol":"http"}])");
  EXPECT_EQ(managed_fields_of(Json(ipv6).set("kind", "EndpointSlice")), ipv6);
}

TEST(SliceManifests, AreRefusedIfOneFamilyWouldHaveNoGateway) {
  SlicePlan plan = dual_stack_plan();
  plan.gateways.erase(plan.gateways.begin());
  EXPECT_THAT(slice_manifests(plan).error().message, HasSubstr("uses IPv6, but no gateway"));
}

}  // namespace
}  // namespace spate
