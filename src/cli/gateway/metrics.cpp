#include "cli/gateway/metrics.h"

#include "observe/exposition.h"

namespace spate {
namespace {

void add_service_metrics(MetricsText& text, const Proxy& proxy) {
  const auto routes = proxy.routes();
  const auto family = [&](std::string_view name, std::string_view type, std::string_view help, auto member) {
    text.begin(name, type, help);
    for (const Route* route : routes) {
      const std::string_view service = route->service;
      const size_t slash = service.find('/');
      text.add({{"namespace", service.substr(0, slash)}, {"service", service.substr(slash + 1)}},
               static_cast<double>(proxy.counts(route->service).*member));
    }
  };
  family("spate_gateway_connections_open", "gauge",
         "Connections that are held or relayed, without probes and idle ones.", &ConnectionCounts::open);
  family("spate_gateway_connections_held", "gauge", "Connections that wait for a pod.", &ConnectionCounts::held);
  family("spate_gateway_connections_total", "counter", "Connections that have arrived, without probes.",
         &ConnectionCounts::arrived);
  family("spate_gateway_connections_refused_total", "counter",
         "Connections closed because of maxHeld or the gateway's own limits.", &ConnectionCounts::refused);
  family("spate_gateway_connections_timed_out_total", "counter", "Connections closed because of holdTimeout.",
         &ConnectionCounts::timed_out);
}

}  // namespace

std::string gateway_metrics(const link::Server& server) {
  const Proxy& proxy = server.proxy();
  MetricsText text;
  const auto single = [&text](std::string_view name, std::string_view type, std::string_view help, int64_t value) {
    text.begin(name, type, help);
    text.add({}, static_cast<double>(value));
  };
  single("spate_gateway_linked", "gauge", "1 while the leading controller is connected.", server.is_linked() ? 1 : 0);
  single("spate_gateway_links_refused_total", "counter", "Connections to the control port without the leader's key.",
         server.rejected());
  single("spate_gateway_routes", "gauge", "Services that the gateway listens for.", std::ssize(proxy.routes()));
  single("spate_gateway_clients", "gauge", "All client connections, including probes and idle ones.",
         proxy.connections());
  single("spate_gateway_clients_limit", "gauge", "The most client connections that the gateway's limits allow.",
         proxy.most_connections());
  single("spate_gateway_waiting_bytes", "gauge", "Bytes that wait for a pod or for a slow reader.",
         proxy.waiting_bytes());
  add_service_metrics(text, proxy);
  return text.take();
}

}  // namespace spate
