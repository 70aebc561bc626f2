#pragma once

#include "cli/setup/cluster_client.h"
#include "cli/status/live_provider.h"
#include "kube/client/port_forward.h"

namespace spate {

// The URL of the live API of a controller that runs on this machine.
Result<Url> local_address_of(const ClusterClient& client, const Installation& at);
// Opens a port-forward to the live API of a controller that runs in a pod.
Task<Result<std::unique_ptr<PortForward>>> forward_to(ClusterClient& client, Installation at);

// Gets the state for `spate status` from the cluster's leading controller. If the leader cannot be reached, it adds a
// notice that says why, and falls back to the objects' stored status.
class ClusterProvider final : public StatusProvider {
 public:
  explicit ClusterProvider(ClusterClient& client) : client_(client) {}

  Task<Result<Listing>> list(std::string ns) override;
  Task<Result<Json>> detail(Json row) override;
  Task<Result<Json>> ask_process(Json row, std::string path) override;

 private:
  Task<Result<Listing>> list_live(std::string ns);
  Task<Result<>> connect(std::string ns);
  Task<> add_uncovered(Listing& listing);
  Task<> note_brake(Listing& listing);

  ClusterClient& client_;
  std::optional<Installation> installation_;
  std::unique_ptr<PortForward> forward_;
  std::optional<LiveProvider> live_;
};

}  // namespace spate
