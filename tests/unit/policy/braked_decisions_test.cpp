#include <gtest/gtest.h>

#include "policy/jobs/pacer.h"
#include "policy/recommender/recommender.h"
#include "support/objects.h"

namespace spate {
namespace {

TEST(BrakedDecision, OfAScaledObject) {
  const struct {
    const char* name;
    const char* annotations;
    bool frozen;
    std::optional<int> cap;
    bool through_capped_hpa;
    int want;
    Why why;
  } rows[] = {
      {"no brake", "{}", false, {}, false, 5, Why::load},
      {"a cap with room", "{}", false, 3, false, 5, Why::load},
      {"a cap", "{}", false, 1, false, 3, Why::growth_cap},
      {"a freeze", "{}", true, 1, false, 2, Why::frozen},
      {"a freeze beats a pause", "{autoscaling.keda.sh/paused-replicas: '0'}", true, {}, false, 2, Why::frozen},
      {"a cap allows a scale-in", "{autoscaling.keda.sh/paused-replicas: '0'}", false, 0, false, 0, Why::paused},
      {"a cap on an HPA", "{}", false, 1, true, 2, Why::growth_cap},
  };
  const Sample samples[] = {{.reading = Reading{.metrics = {{.value = 5}}, .active = true}, .taken_at = Time()}};
  for (const auto& row : rows) {
    GrowthCap cap;
    cap.set(row.cap);
    const Decision decision = Recommender().decide(scaled_object("{}", row.annotations),
                                                   {.replicas = 2,
                                                    .samples = samples,
                                                    .hpa_sets_count = row.through_capped_hpa,
                                                    .brake = {row.frozen, &cap, row.through_capped_hpa}});
    EXPECT_EQ(decision.replicas, row.want) << row.name;
    EXPECT_EQ(decision.why, row.why) << row.name;
  }
}

TEST(BrakedDecision, OfAScaledJob) {
  const struct {
    std::optional<int> cap;
    int want;
  } rows[] = {{{}, 5}, {5, 5}, {2, 2}, {0, 0}};
  for (const auto& row : rows) {
    GrowthCap cap;
    cap.set(row.cap);
    const JobPlan plan =
        JobPacer().plan({}, {.items = 5, .jobs = 5, .active = true}, {}, Time(), Time(), {.cap = &cap});
    EXPECT_EQ(plan.create, row.want);
    EXPECT_EQ(plan.capped, row.want < 5);
  }
}

}  // namespace
}  // namespace spate
