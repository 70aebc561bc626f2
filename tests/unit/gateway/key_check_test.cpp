#include "kube/gateway/key_check.h"

#include <gmock/gmock.h>

#include <algorithm>

#include "base/encoding.h"
#include "gateway/link/messages.h"
#include "support/loopback.h"

namespace spate {
namespace {

class GatewayKeyCheck : public testing::Test {
 protected:
  void publish(const std::string& key) {
    const Json annotations = Json::object({{link::kKeyHashAnnotation, to_hex(sha256(key))}});
    reply(200, Json::object({{"metadata", Json::object({{"annotations", annotations}})}}).dump());
  }
  void reply(int status, const std::string& body = "{}") {
    server.answer = [status, body](const ServedRequest&) { return HttpResponse{status, {}, body}; };
  }
  Result<> check(std::string key) { return await(net.loop, keys.check(Secret(std::move(key)))); }

  Loopback net;
  RecordingServer server{net};
  Api api{net.services, {.server = server.url(""), .own_namespace = "own"}};
  KeyCheck keys{api, "spate"};
};

TEST_F(GatewayKeyCheck, AcceptsOnlyThePresentLeadersKey) {
  publish("first");
  EXPECT_TRUE(check("first"));
  EXPECT_EQ(server.requests.at(0).path, "/apis/coordination.k8s.io/v1/namespaces/own/leases/spate");
  publish("second");
  EXPECT_TRUE(check("second"));
  EXPECT_FALSE(check("first"));
  reply(404);
  EXPECT_FALSE(check("guess"));
  EXPECT_FALSE(check("second"));
}

TEST_F(GatewayKeyCheck, TheLastLeaderGetsBackInWhileTheApiServerIsDown) {
  publish("first");
  EXPECT_TRUE(check("first"));
  reply(503);
  EXPECT_TRUE(check("first"));
  EXPECT_THAT(check("guess").error().message, testing::HasSubstr("cannot read the Lease own/spate"));
}

TEST_F(GatewayKeyCheck, ManyChecksShareOneRequest) {
  publish("right");
  std::vector<Task<Result<>>> checks;
  checks.reserve(100);
  for (int i = 0; i < 100; ++i) checks.push_back(keys.check(Secret(i == 50 ? "right" : std::to_string(i))));
  const auto outcomes = await(net.loop, when_all(std::move(checks)));
  EXPECT_EQ(std::ranges::count(outcomes, true, &Result<>::has_value), 1);
  EXPECT_TRUE(outcomes[50]);
  EXPECT_EQ(server.requests.size(), 1);
}

}  // namespace
}  // namespace spate
