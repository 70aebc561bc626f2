#include <gmock/gmock.h>

#include <algorithm>
#include <random>

#include "engine/telemetry/decision_recorder.h"
#include "support/engine_bench.h"

namespace spate {
namespace {

struct Charted {
  explicit Charted(Duration request_time = {}) {
    bench.services().get<ObjectRegistry>().keep_charts();
    bench.request_time = request_time;
    bench.apply(scaled_object("{maxReplicaCount: 3}"));
  }
  std::vector<ChartPoint> points() {
    ObjectMeta first;
    return bench.services().get<ObjectRegistry>().next(first, 1).at(0)->chart();
  }
  float peak() { return std::ranges::max(points(), {}, &ChartPoint::load).load; }

  EngineBench bench;
};

TEST(Chart, KeepsABurstThatIsOverBeforeTheWriteIsAnswered) {
  for (const Duration quiet : {0ms, 300ms, 60'000ms}) {
    Charted chart(/*request_time=*/1s);
    chart.bench.after(quiet);
    for (const double length : {200, 120, 0}) {
      chart.bench.fill(length);
      chart.bench.after(30ms);
    }
    chart.bench.after(5s);
    EXPECT_EQ(chart.peak(), 200);
    EXPECT_EQ(chart.points().back().load, 0);
  }
}

TEST(Chart, HasTheHighestReadingOfAnyLoadWithFewPoints) {
  for (unsigned seed = 1; seed <= 20; ++seed) {
    std::mt19937 random(seed);
    Charted chart;
    float highest = 0;
    constexpr int kReadings = 200;
    for (int i = 0; i < kReadings; ++i) {
      const auto length = static_cast<float>(random() % 1000);
      highest = std::max(highest, length);
      chart.bench.fill(length);
      chart.bench.after(210ms);
      ASSERT_EQ(chart.peak(), highest) << "seed " << seed;
    }
    const auto points = chart.points();
    EXPECT_TRUE(std::ranges::is_sorted(points, {}, &ChartPoint::tick));
    EXPECT_LT(std::ssize(points), kReadings / 2);
  }
}

}  // namespace
}  // namespace spate
