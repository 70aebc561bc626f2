#pragma once

#include "cli/cluster_client.h"
#include "cli/insight/live_informant.h"
#include "cli/insight/stored_informant.h"
#include "kube/port_forward.h"

namespace spate {

// The live port of a controller that runs on this machine, and of one that runs in a pod.
Result<Url> local_address_of(const ClusterClient& client, const Installation& at);
Task<Result<std::unique_ptr<PortForward>>> forward_to(ClusterClient& client, Installation at);

// Asks the cluster's leading spate. Where that cannot be reached, it says why and works from what is stored.
class ClusterInformant final : public Informant {
 public:
  explicit ClusterInformant(ClusterClient& client) : client_(client), stored_(client.api) {}

  Task<Result<Listing>> list(std::string ns) override;
  Task<Result<Json>> detail(Json row) override;

 private:
  Task<Result<Listing>> list_live(std::string ns);
  Task<Result<>> connect(std::string ns);
  Task<> add_uncovered(Listing& listing);
  Task<> note_brake(Listing& listing);

  ClusterClient& client_;
  StoredInformant stored_;
  std::optional<Installation> installation_;
  std::unique_ptr<PortForward> forward_;
  std::optional<LiveInformant> live_;
};

}  // namespace spate
