// What looking at pods costs the API server, for one workload and for many.
#include "kube/targets/pod_health_watch.h"

#include <gmock/gmock.h>

#include <iterator>
#include <list>

#include "base/text.h"
#include "net/socket/network.h"

namespace spate {
namespace {

// Serves Deployments that never become ready, each with one pod that lacks its image, and counts the requests for pods.
class UnreadyFleet : public testing::Test {
 protected:
  UnreadyFleet() {
    services_.provide(idle_loop_);
    services_.provide(network_);
    services_.provide(transport_);
    api_.emplace(services_, ClusterConfig{.server = parse_url("https://api.invalid").value()});
  }

  void start(const std::vector<std::pair<std::string, int>>& sizes) {
    std::vector<ObjectKey> keys;
    for (const auto& [ns, size] : sizes) {
      for (int i = 0; i < size; ++i) {
        keys.push_back({"apps/v1", "Deployment", ns, std::to_string(i)});
        deployments_.push_back(
            fmt::format(R"({{"metadata":{{"namespace":"{0}","name":"{1}","resourceVersion":"5","generation":1}},)"
                        R"("spec":{{"replicas":1,"selector":{{"matchLabels":{{"app":"{1}"}}}}}}}})",
                        ns, i));
      }
    }
    kind_.emplace(*api_, std::vector<std::string>(), "apps/v1", "Deployment");
    loop.advance(1s);
    for (const ObjectKey& key : keys) watches.emplace_back(services_, *api_, *kind_, key, [] {}).update({});
  }

  static bool is_failing(const PodHealthWatch& watch) {
    return watch.health() != nullptr && watch.health()->failing > 0;
  }

  VirtualLoop loop;
  bool denies = false;
  size_t unpaged_bytes = 0;  // What other pods add to a list that has no pages.
  int lists = 0;
  int open = 0;
  int most_open = 0;

 private:
  class Reply final : public HttpExchange {
   public:
    Reply(int code, std::string body) : body_(std::move(body)) { status = code; }
    // A watch that stays silent, and is counted while it is open.
    explicit Reply(int& count) : count_(&++count) { status = 200; }
    ~Reply() override {
      if (count_ != nullptr) --*count_;
    }

    Task<Result<>> start(const HttpRequest&) override { co_return {}; }
    Task<Result<std::string>> next() override {
      if (count_ == nullptr) co_return std::exchange(body_, {});
      co_await sleep_for(1min);
      co_return R"({"type":"BOOKMARK","object":{"metadata":{"resourceVersion":"9"}}})"
                "\n";
    }
    bool worth_retrying(const HttpRequest&) const override { return false; }

   private:
    std::string body_;
    int* count_ = nullptr;
  };

  Task<Result<std::unique_ptr<HttpExchange>>> answer(HttpRequest request) {
    co_await sleep_for(10ms);
    const bool of_pods = request.url.path.ends_with("/pods");
    if (request.url.query.contains("watch=true")) {
      auto watch = std::make_unique<Reply>(of_pods ? open : others_open_);
      most_open = std::max(most_open, open);
      co_return std::move(watch);
    }
    lists += of_pods ? 1 : 0;
    if (of_pods && denies) co_return std::make_unique<Reply>(kForbidden, R"({"message":"pods is forbidden"})");
    if (of_pods && unpaged_bytes > 0 && request.url.query.contains("resourceVersion=0"))
      co_return std::make_unique<Reply>(200, std::string(unpaged_bytes, ' '));
    const std::string pod =
        R"({"metadata":{"name":"p"},"status":{"containerStatuses":[{"state":{"waiting":{"reason":"ErrImagePull"}}}]}})";
    co_return std::make_unique<Reply>(200, fmt::format(R"({{"metadata":{{"resourceVersion":"9"}},"items":[{}]}})",
                                                       of_pods ? pod : join(deployments_, ",")));
  }

  std::vector<std::string> deployments_;
  int others_open_ = 0;
  EventLoop idle_loop_;
  Network network_{idle_loop_, {}};
  ApiTransport transport_ = [this](HttpRequest request) { return answer(std::move(request)); };
  ServiceLocator services_{loop};
  std::optional<Api> api_;
  std::optional<WorkloadKind> kind_;

 protected:
  std::list<PodHealthWatch> watches;
};

TEST_F(UnreadyFleet, OneWorkloadCostsNothingAtFirstAndThenOneListAndOneWatch) {
  start({{"shop", 1}});
  loop.advance(4s);
  EXPECT_EQ(lists, 0);
  loop.advance(20min);
  EXPECT_TRUE(is_failing(watches.front()));
  EXPECT_EQ(std::pair(lists, open), std::pair(1, 1));
}

TEST_F(UnreadyFleet, ASelectorThatAlsoMatchesThousandsOfEndedPodsIsListedInPages) {
  unpaged_bytes = size_t{9} << 20;
  start({{"shop", 1}});
  loop.advance(6s);
  EXPECT_TRUE(is_failing(watches.front()));
  EXPECT_EQ(std::pair(lists, open), std::pair(2, 1));
}

TEST_F(UnreadyFleet, ManyTakeTurnsAndASmallNamespaceKeepsItsWatch) {
  start({{"large", 200}, {"small", 1}});
  loop.advance(10s);
  EXPECT_TRUE(is_failing(watches.back()));
  const auto takes_turns = [](const PodHealthWatch& watch) { return watch.health()->unseen.contains("take turns"); };
  EXPECT_EQ(std::ranges::count_if(watches, takes_turns), 201 - WatchBudget::kMostWatches);
  loop.advance(1min);
  EXPECT_TRUE(std::ranges::all_of(watches, is_failing));
  EXPECT_EQ(watches.back().health()->unseen, "");
  loop.advance(20min);
  const int before = lists;
  loop.advance(10min);
  EXPECT_EQ(lists, before) << "pods that only wait to start cost no requests in the end";
  EXPECT_TRUE(std::ranges::all_of(watches, is_failing));
  EXPECT_EQ(most_open, WatchBudget::kMostWatches);

  // A watch that ends goes to one of those that had none.
  watches.erase(std::ranges::find_if_not(watches, takes_turns));
  loop.advance(1min);
  EXPECT_EQ(std::pair(lists - before, open), std::pair(1, WatchBudget::kMostWatches));
}

TEST_F(UnreadyFleet, ARefusalIsToldAndRarelyAskedAgain) {
  denies = true;
  start({{"shop", 1}});
  loop.advance(1h);
  EXPECT_EQ(watches.front().health()->unseen, "pods is forbidden");
  EXPECT_LE(lists, 12);
  denies = false;
  loop.advance(11min);
  EXPECT_TRUE(is_failing(watches.front()));
  EXPECT_EQ(watches.front().health()->unseen, "");
}

}  // namespace
}  // namespace spate
