#include <gmock/gmock.h>

#include <cmath>

#include "kube/hpa/manifest.h"
#include "support/objects.h"

namespace spate {
namespace {

Json json(std::string_view text) { return Json::parse(text).value(); }

TEST(HpaMetrics, FallbackLeadsTheHpaToItsCountExactly) {
  ScaledObject object = scaled_object();
  const Sample failed{.failing_since = Time(), .taken_at = Time()};
  for (const int64_t target : {1000, 1500, 5000, 100'000}) {
    for (int ready = 1; ready <= 60; ++ready) {
      for (int replicas = 1; replicas <= 60; ++replicas) {
        object.fallback = {.replicas = replicas};
        const auto value = value_of({0, "s0-x", false, target}, object, failed, {ready, ready});
        const double ratio = static_cast<double>(value.value_or(0)) / static_cast<double>(target);
        ASSERT_EQ(std::ceil(ratio * ready), replicas) << target << " with " << ready;
      }
    }
  }
  EXPECT_EQ(value_of({0, "s0-x", false}, object, failed, {.replicas = 3, .ready = 0}), std::nullopt);
}

TEST(HpaMetrics, AHugeValueCannotOverflowTheHpasCount) {
  const Sample flood{Reading{{{"x", 1e300, 5}}}};
  EXPECT_EQ(value_of({0, "s0-x", true, 5000}, scaled_object(), flood, {10, 10}), 5'000'000'000'000);
  EXPECT_EQ(value_of({0, "s0-x", false, 5000}, scaled_object(), flood, {10, 10}), 500'000'000'000);
}

TEST(HpaMetrics, APartialReadingScalesOutButNotIn) {
  const auto served = [](double value) {
    const Sample sample{Reading{.metrics = {{"x", value, 5}}, .partial = true}};
    return value_of({0, "s0-x", true, 5000}, scaled_object(), sample, {10, 10});
  };
  EXPECT_EQ(served(20), 50'000);
  EXPECT_EQ(served(80), 80'000);
}

TEST(HpaMetrics, AnUnreadTriggerKeepsItsMetricOrGetsAStandIn) {
  ScaledObject object = scaled_object();
  object.triggers = {{.type = "cpu"}, {.type = "kafka"}, {.type = "redis"}, {.type = "redis"}};
  const std::vector<Sample> samples{{}, {}, {}, {Reading{{{"new", 3, 0.5}}}}};
  const std::vector<ExternalMetric> known{{1, "s1-old", false, 7000}, {3, "s3-old"}, {4, "s4-old"}};
  const std::vector<ExternalMetric> expected{known[0], {2, "s2-redis"}, {3, "s3-new", true, 500}};
  EXPECT_EQ(list_metrics(object, samples, known), expected);
  EXPECT_EQ(metrics_in(build_hpa(object, {}, expected)), expected);
}

TEST(HpaManifest, ResourceTriggersComeFromTheirMetadata) {
  const std::pair<TriggerSpec, std::string_view> rows[] = {
      {{.type = "cpu", .metadata = {{"value", " 60"}}, .metric_type = MetricType::utilization},
       R"({"type":"Resource","resource":{"name":"cpu","target":{"type":"Utilization","averageUtilization":60}}})"},
      {{.type = "memory",
        .metadata = {{"value", "1Gi"}, {"containerName", "app"}},
        .metric_type = MetricType::average_value},
       R"({"type":"ContainerResource","containerResource":{"name":"memory","container":"app",
           "target":{"type":"AverageValue","averageValue":"1Gi"}}})"},
  };
  for (const auto& [trigger, expected] : rows) {
    ScaledObject object = scaled_object();
    object.triggers = {trigger};
    const Json hpa = build_hpa(object, {}, {});
    EXPECT_TRUE(hpa["spec"]["metrics"] == Json::array({json(expected)})) << hpa.dump();
  }
}

}  // namespace
}  // namespace spate
