#pragma once

#include "sources/auth/tls_params.h"
#include "sources/redis/client.h"

namespace spate::redis {

// Declares and checks the trigger parameters that say how to reach Redis and log in, and turns them into
// ClientSettings.
class ClientParams {
 public:
  // For a trigger type that has no variants: `sentinelMaster` chooses sentinels, and `cluster` a cluster.
  struct AnyTopology {
    bool allows_cluster = false;
  };

  explicit ClientParams(Topology topology) { settings_.topology = topology; }
  explicit ClientParams(AnyTopology choice) : choice_(choice) {}

  void declare(Params& params);
  void check(Params& params);
  // In place of `check`, for a server given as redis://user:password@host:port/database in the parameter `name`.
  void check_url(Params& params, std::string_view name, const Url& url);
  // The part of `check_url` that takes the user and the password from the URL, unless parameters set them.
  void check_login(Params& params, const Url& url, bool uses_tls);
  // Complete after `check`.
  const ClientSettings& settings() const { return settings_; }

 private:
  void declare_addresses(Params& params);
  void declare_sentinel(Params& params);
  void choose_topology(Params& params);
  void check_addresses(Params& params);
  void check_hosts_and_ports(Params& params);

  void check_tls(Params& params);

  ClientSettings settings_;
  std::optional<AnyTopology> choice_;
  bool is_cluster_ = false;
  std::vector<std::string> addresses_;
  std::vector<std::string> hosts_;
  std::vector<std::string> ports_;
  std::optional<bool> enable_tls_;
  TlsParams tls_;
};

}  // namespace spate::redis
