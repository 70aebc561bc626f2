#pragma once

#include "kube/cache/cluster_pods.h"
#include "kube/cache/endpoint_slices.h"
#include "kube/client/account_tokens.h"
#include "kube/gateway/options.h"
#include "kube/keda_takeover/keda_presence.h"
#include "kube/leadership/brake.h"
#include "kube/leadership/election.h"
#include "kube/platform.h"

namespace spate {

struct ControllerOptions {
  PlatformOptions scaling;
  Installation self;
  std::string identity;  // This replica's name in leader election. Empty if it runs alone.
  std::optional<int> added_per_minute;
  GatewayOptions gateway;
};

class ClusterGateway;

// The top level of `spate controller`. It owns the API client and the caches, and decides whether this process may
// scale: it must lead, and KEDA must not be running. The objects stay loaded on a standby too.
class ControllerManager {
 public:
  ControllerManager(ServiceLocator& services, ClusterConfig cluster, const SourceCatalog& sources,
                    ControllerOptions options);
  ~ControllerManager();

  bool ready() const { return standing_by_for_keda_ || (scaling_->ready() && knows_brake()); }
  Api& api() { return api_; }
  // Null with the direct driver, and while starting.
  HpaDriver* hpa_driver() const { return scaling_->ready() ? scaling_->hpa_driver() : nullptr; }

  // Stops acting before an exit, so that another replica, or KEDA, can take over at once.
  Task<> hand_over();

 private:
  bool knows_brake() const { return !brake_ || brake_->known(); }
  bool may_write() const;
  void review();
  std::string why_stand_by();
  void step_down();

  ServiceLocator& services_;
  const SourceCatalog& sources_;
  ControllerOptions options_;
  WriteGate& write_gate_;
  Checkpoints& checkpoints_ = services_.get<Checkpoints>();
  Api api_;
  ClusterAccountTokens account_tokens_{api_};
  EndpointSlices endpoints_{api_};
  Workloads workloads_{api_, options_.scaling.namespaces};
  ClusterPods pods_{api_, workloads_};
  Alarm review_;
  bool standing_by_for_keda_ = false;
  bool keda_was_running_ = false;  // KEDA has run since this process last acted.
  bool leaving_ = false;
  int term_ = 0;
  std::optional<Brake> brake_;        // Empty in shadow mode.
  std::optional<KedaPresence> keda_;  // Empty if spate was given its own namespaces, or is a shadow.
  std::optional<Election> election_;
  std::unique_ptr<ClusterGateway> gateway_;   // Null while the gateway is off.
  std::unique_ptr<ClusterPlatform> scaling_;  // Replaced whenever this process stops acting.
  TaskGroup background_;
};

}  // namespace spate
