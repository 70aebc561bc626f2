#pragma once

#include "base/json.h"
#include "base/service_locator.h"
#include "net/http/server.h"

namespace spate {

class ObjectRegistry;

// How this process was started, as `/api/v1/info` reports it.
struct LiveOptions {
  std::string command;  // "controller" or "run".
  std::string pace;     // "fast" or "keda".
  bool scheduler = true;
  bool dashboard = true;
};

inline constexpr std::string_view kDashboardIsOff =
    "The dashboard is disabled. Turn it on with --dashboard=true, or the Helm value dashboard.enabled=true. "
    "`spate status` and `spate explain` work without it.";

// The error response for a request whose Host header is not loopback, or whose method is not GET or HEAD. Empty if the
// request is allowed.
std::optional<HttpResponse> reject_unless_local_read(const ServedRequest& request);

// Serves the dashboard, and the read-only JSON API that it, `spate status` and `spate explain` use. The routes are in
// docs/reference/live-api.md. There is no login, so only requests addressed to loopback are answered.
class LiveApi {
 public:
  LiveApi(ServiceLocator& services, LiveOptions options);

  Task<HttpResponse> answer(ServedRequest request) const;

 private:
  Task<HttpResponse> route(const ServedRequest& request) const;
  HttpResponse page(const ServedRequest& request) const;
  Json info() const;
  Task<HttpResponse> list(std::string query) const;
  HttpResponse object(const std::vector<std::string>& path) const;

  ServiceLocator& services_;
  ObjectRegistry& registry_;
  LiveOptions options_;
};

}  // namespace spate
