#pragma once

#include "cli/setup/cluster_client.h"
#include "cli/status/provider.h"

// Decides which spate process the commands `status`, `explain` and `dashboard` talk to. It is the process at --server,
// a local `spate run`, or the controller on a cluster.
namespace spate {

// The exit code of a query that a signal has cut short, so that a script does not take its output for complete.
inline constexpr int kInterrupted = 130;

struct QueryOptions {
  ClusterOptions cluster;
  std::string server;
  bool all_namespaces = false;
  std::string output;

  // `formats` lists the values of -o, for its help text.
  std::vector<Flag> flags(std::string_view formats);
};

struct StatusQuery {
  StatusProvider& provider;
  std::string ns;  // Empty for all namespaces.
  ServiceLocator& services;
  ClusterClient* cluster = nullptr;  // Null for --server and `spate run`.
};

// The URL of --server, or else the URLs of this user's `spate run` processes. Empty if the cluster is to be asked.
Result<std::vector<Url>> servers_for(const QueryOptions& options);
// Like `with_cluster`, for work that needs no cluster.
int without_cluster(const std::function<Task<Result<>>(ServiceLocator&)>& work);

// Runs `work` against --server, or else this user's `spate run`, or else the cluster. Returns the exit code.
int with_status_query(QueryOptions& options, const std::vector<std::string>& formats,
                      const std::function<Task<Result<>>(const StatusQuery&)>& work);

}  // namespace spate
