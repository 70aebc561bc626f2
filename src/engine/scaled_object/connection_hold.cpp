#include "engine/scaled_object/connection_hold.h"

#include "base/concurrency.h"

namespace spate {

ConnectionHold::~ConnectionHold() {
  for (const auto& route : routes_) route->end_holding(pods_may_stop_);
}

Task<Result<bool>> ConnectionHold::begin(std::vector<std::shared_ptr<ServiceRoute>> routes) {
  routes_ = std::move(routes);
  std::vector<Task<Result<bool>>> tasks;
  tasks.reserve(routes_.size());
  for (const auto& route : routes_) tasks.push_back(route->begin_holding());
  for (auto& holding : co_await when_all(std::move(tasks))) {
    if (!holding.value_or(false)) co_return std::move(holding);
  }
  co_return true;
}

}  // namespace spate
