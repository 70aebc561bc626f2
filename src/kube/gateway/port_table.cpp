#include "kube/gateway/port_table.h"

#include <algorithm>

namespace spate {

void PortTable::adopt(const ObjectName& service, const std::string& name, uint16_t port) {
  if (port < kFirstGatewayPort || port > kLastGatewayPort || used_.contains(port)) return;
  if (used_by_namespace_[service.first] >= kMostInNamespace || !by_service_[service].emplace(name, port).second) return;
  used_.insert(port);
  ++used_by_namespace_[service.first];
}

Result<std::vector<uint16_t>> PortTable::assign(const ObjectName& service, const std::vector<std::string>& names) {
  keep_only(service, names);
  std::vector<uint16_t> ports;
  for (const std::string& name : names) {
    if (!by_service_[service].contains(name)) {
      TRY(const uint16_t port, find_free(service.first));
      adopt(service, name, port);
    }
    ports.push_back(by_service_[service].at(name));
  }
  return ports;
}

void PortTable::release(const ObjectName& service) {
  keep_only(service, {});
  by_service_.erase(service);
}

void PortTable::keep_only(const ObjectName& service, const std::vector<std::string>& names) {
  std::erase_if(by_service_[service], [&](const auto& entry) {
    if (std::ranges::count(names, entry.first) > 0) return false;
    used_.erase(entry.second);
    --used_by_namespace_[service.first];
    return true;
  });
}

// Goes round the range instead of taking the lowest port. A proxy that lags may still send one Service's connections to
// a port that has just been freed, so that port should not go to another Service soon.
Result<uint16_t> PortTable::find_free(const std::string& ns) {
  if (used_by_namespace_[ns] >= kMostInNamespace)
    return fail("this namespace has used its {} ports of the gateway (fix: list fewer in `ports`)", kMostInNamespace);
  if (used_.size() == kCount) return fail("all {} ports of the gateway are in use", kCount);
  while (true) {
    const auto port = static_cast<uint16_t>(kFirstGatewayPort + std::exchange(next_, (next_ + 1) % kCount));
    if (!used_.contains(port)) return port;
  }
}

}  // namespace spate
