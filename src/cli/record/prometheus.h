#pragma once

#include "base/service_locator.h"
#include "base/task.h"
#include "cli/record/counter_series.h"
#include "net/http/message.h"
#include "spec/objects/object_meta.h"

namespace spate {

// Reads past traffic from a Prometheus, or from anything else that has its query API.
class PrometheusHistory {
 public:
  // `token` is sent as a bearer token, unless it is empty.
  PrometheusHistory(ServiceLocator& services, Url server, Secret token, Duration last);

  // From the metrics that spate exports for the object.
  Task<Result<Traffic>> of_object(ObjectMeta object);
  // From the counters that a selector picks, such as `orders_total{shop="a"}`, added up.
  Task<Result<Traffic>> of_counter(std::string selector);

 private:
  Task<Result<Json>> query(std::string expression, WallTime at);
  // Keeps only the series of an object in the namespace `ns`, unless that is empty.
  Task<Result<Series>> samples_of(std::string selector, std::string ns = {});
  Task<Result<>> add_workers(const ObjectMeta& object, Traffic& traffic);
  Result<Traffic> traffic_of(const Series& series, std::string_view selector) const;

  ServiceLocator& services_;
  Url server_;
  Secret token_;
  Duration last_;
  WallTime end_;
};

}  // namespace spate
