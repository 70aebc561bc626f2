#include "simulate/load.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>

namespace spate::simulate {
namespace {

TEST(Load, ASpreadKeepsTheMeanAndTheArrivals) {
  for (const double spread : {0.0, 0.3, 1.0}) {
    const Load load{.batches = {{0s, 20'000, 1h}}, .item_time = 2s, .item_spread = spread};
    const auto items = load.draw(1);
    double sum = 0;
    double squares = 0;
    for (const Item& item : items) {
      sum += to_seconds(item.takes);
      squares += std::pow(to_seconds(item.takes) - 2, 2);
    }
    EXPECT_NEAR(sum / 20'000, 2, 0.05 * spread) << spread;
    EXPECT_NEAR(std::sqrt(squares / 20'000) / 2, spread, 0.08 * spread) << spread;
    EXPECT_TRUE(std::ranges::equal(items, load.arrivals(1), {}, &Item::arrives)) << spread;
    EXPECT_EQ(items, load.draw(1)) << spread;
    EXPECT_EQ(items.front().takes == load.draw(2).front().takes, spread == 0);
  }
}

TEST(Load, ASlowdownLengthensTheItemsThatArriveAfterIt) {
  const auto items = find_pattern("slowdown").value().draw(1);
  ASSERT_EQ(items.size(), 1800);
  for (const Item& item : items) ASSERT_EQ(item.takes, item.arrives < 5min ? 1s : 6s);
}

}  // namespace
}  // namespace spate::simulate
