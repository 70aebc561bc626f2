#pragma once

#include "base/services.h"
#include "sources/kafka/client.h"
#include "sources/kafka/disposal.h"

namespace spate::kafka {

// A cluster, under one set of credentials.
class Cluster {
 public:
  Cluster(Network& network, Disposal& disposal, ClusterSettings settings);

  // Hold it for one read. A spent client is replaced for later reads, and ends with the last that uses it.
  std::shared_ptr<Client> client(const std::string& group);

 private:
  Network& network_;
  Disposal& disposal_;
  ClusterSettings settings_;
  std::shared_ptr<Client> client_;
  Time client_made_at_ = kLongAgo;
};

// Get it with `services.get<kafka::Clusters>()`.
class Clusters {
 public:
  explicit Clusters(Services& services);

  std::shared_ptr<Cluster> get(const ClusterSettings& settings);

 private:
  Network& network_;
  Disposal disposal_;
  SharedByKey<Cluster> clusters_;
};

}  // namespace spate::kafka
