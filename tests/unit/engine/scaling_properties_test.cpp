#include <gtest/gtest.h>

#include <cmath>
#include <random>
#include <ranges>

#include "support/engine_bench.h"

namespace spate {
namespace {

// One seeded run of random settings, loads, outages and restarts, which checks every write against the rules.
class Trial {
 public:
  explicit Trial(unsigned seed)
      : random_(seed), bench_(0, seed % 4 == 0 ? Pace::keda : Pace::fast), fast_(seed % 4 != 0) {
    object_.min_replicas = pick(0, 2);
    object_.max_replicas = pick(5, 60);
    object_.cooldown = std::chrono::seconds(pick(0, 120));
    object_.behavior = {.given = true, .down = ScalingRules::default_down()};
    object_.behavior.down->window = std::chrono::seconds(pick(0, 90));
    if (pick(0, 1) == 1)
      object_.behavior.up = {.policies = {{RatePolicy::Unit::pods, pick(3, 9), std::chrono::seconds(pick(1, 20))}}};
    bench_.on_write = [this](int from, int to) { check(from, to); };
    bench_.apply(object_);
  }

  void run() {
    for (int step = 0; step < 40; ++step) {
      const int action = pick(0, 9);
      if (action == 0) {
        bench_.restart(object_);
      } else if (action == 1) {
        bench_.set_failing(!queue().failing);
      } else {
        loads_.emplace_back(bench_.loop.now(), action < 5 ? 0 : pick(1, 300));
        bench_.fill(loads_.back().second);
      }
      bench_.after(std::chrono::milliseconds(pick(250, action % 2 == 0 ? 3000 : 60'000)));
    }
    bench_.set_failing(false);
    bench_.fill(0);
    EXPECT_EQ(bench_.after(10min), object_.min_replicas);
  }

 private:
  int pick(int least, int most) { return std::uniform_int_distribution(least, most)(random_); }
  EngineBench::Queue& queue() { return bench_.queues["q"]; }

  // The longest the queue was at any time in the last `span`.
  double peak(Duration span) const {
    double most = 0;
    for (const auto& [since, length] : std::views::reverse(loads_)) {
      most = std::max(most, length);
      if (since <= bench_.loop.now() - span) break;
    }
    return most;
  }

  void check(int from, int to) {
    EXPECT_GE(to, object_.min_replicas);
    EXPECT_LE(to, object_.max_replicas);
    // At KEDA's pace, readings are up to a cycle old.
    if (!fast_) return;
    if (to > from) {
      EXPECT_LE(to, std::max<double>(std::ceil(peak(250ms) / 5), object_.min_replicas))
          << "scaled out beyond the demand";
      return;
    }
    EXPECT_FALSE(queue().failing) << "scaled in while blind";
    if (to == 0) {
      EXPECT_EQ(seen_peak(object_.cooldown), 0) << "went to zero within the cooldown";
    } else {
      // Tolerance may have held the count a tenth below the need.
      EXPECT_GE(to, std::min<double>(from, std::floor(seen_peak(object_.behavior.down->window) / 5 / 1.1)))
          << "scaled in within the window";
    }
  }

  // What came and went during an outage was never seen, so only what was there at a read counts.
  double seen_peak(Duration span) {
    return queue().failed_at > bench_.loop.now() - span - 1min ? queue().length : peak(span);
  }

  std::mt19937 random_;
  EngineBench bench_;
  bool fast_;
  ScaledObject object_ = scaled_object();
  std::vector<std::pair<Time, double>> loads_;
};

TEST(ScalingProperties, NoWriteBreaksARuleAndAllComesToRest) {
  for (unsigned seed = 1; seed <= 40 && !HasFailure(); ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    Trial(seed).run();
  }
}

}  // namespace
}  // namespace spate
