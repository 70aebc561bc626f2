#pragma once

#include <cstdint>
#include <map>
#include <set>

#include "gateway/routes/listen_ports.h"
#include "kube/client/resource.h"

namespace spate {

// Gives each port of each Service a port of its own on the gateways. The port is all that tells a gateway which Service
// a connection is for.
class PortTable {
 public:
  static constexpr uint16_t kCount = kLastGatewayPort - kFirstGatewayPort + 1;
  static constexpr int kMostInNamespace = 4000;

  // `seed` chooses where the search for free ports begins.
  explicit PortTable(size_t seed) : next_(seed % kCount) {}

  // Takes over a port that an earlier leader gave out, unless that would contradict what the table already has.
  void adopt(const ObjectName& service, const std::string& name, uint16_t port);
  // Returns the port for each of `names`, in order, and frees the Service's other ports.
  Result<std::vector<uint16_t>> assign(const ObjectName& service, const std::vector<std::string>& names);
  void release(const ObjectName& service);

 private:
  using Ports = std::map<std::string, uint16_t>;

  void keep_only(const ObjectName& service, const std::vector<std::string>& names);
  Result<uint16_t> find_free(const std::string& ns);

  std::map<ObjectName, Ports> by_service_;
  std::map<std::string, int> used_by_namespace_;
  std::set<uint16_t> used_;
  size_t next_;
};

}  // namespace spate
