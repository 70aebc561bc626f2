#include "cli/status/query.h"

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <iterator>

#include "base/text.h"
#include "cli/setup/runtime.h"
#include "cli/status/cluster_provider.h"
#include "cli/text/output.h"
#include "observe/local_runs.h"

namespace spate {
namespace {

using Work = std::function<Task<Result<>>(const StatusQuery&)>;

// Merges the listings of several spate processes. Each row's "server" says which process it came from.
class MergedProvider final : public StatusProvider {
 public:
  MergedProvider(ServiceLocator& services, const std::vector<Url>& servers) {
    for (const Url& server : servers) all_.emplace_back(server.shown(), LiveProvider(services, server));
  }

  Task<Result<Listing>> list(std::string ns) override {
    Listing merged;
    for (auto& [server, provider] : all_) {
      CO_TRY(Listing listing, co_await provider.list(ns));
      std::ranges::move(listing.notices, std::back_inserter(merged.notices));
      for (Json& row : listing.rows) merged.rows.push_back(std::move(row.set("server", server)));
    }
    co_return merged;
  }

  Task<Result<Json>> detail(Json row) override { return ask_process(row, object_path(row)); }

  Task<Result<Json>> ask_process(Json row, std::string path) override {
    const auto found = std::ranges::find(all_, row["server"].text(), &decltype(all_)::value_type::first);
    return found->second.ask_process(std::move(row), std::move(path));
  }

 private:
  std::vector<std::pair<std::string, LiveProvider>> all_;
};

Task<> keep_outcome(Task<Result<>> task, std::optional<Result<>>& outcome) { outcome = co_await std::move(task); }

Task<Result<>> ask_processes(ServiceLocator& services, const std::vector<Url>& servers, std::string ns,
                             const Work& work) {
  MergedProvider provider(services, servers);
  const StatusQuery query{provider, std::move(ns), services};
  co_return co_await work(query);
}

Task<Result<>> ask_cluster(ClusterClient& client, bool all_namespaces, const Work& work, bool& interrupted) {
  EventLoop& loop = client.services.get<EventLoop>();
  for (const int number : {SIGTERM, SIGINT}) {
    loop.on_signal(number, [&interrupted, &loop] {
      interrupted = true;
      loop.stop();
    });
  }
  ClusterProvider provider(client);
  const StatusQuery query{provider, all_namespaces ? "" : client.ns, client.services, &client};
  const auto outcome = co_await work(query);
  if (!outcome) co_return fail("{}", shown(outcome.error().message));
  co_return {};
}

}  // namespace

std::vector<Flag> QueryOptions::flags(std::string_view formats) {
  return concat(cluster.flags(),
                {{"-A,--all-namespaces", "Look in every namespace", &all_namespaces},
                 {"-o,--output", fmt::format("The output format: {}", formats), &output},
                 {"--server", "The URL of a spate's --live-listen, to ask instead of a cluster", &server}});
}

Result<std::vector<Url>> servers_for(const QueryOptions& options) {
  std::vector<Url> servers;
  if (!options.server.empty()) {
    const auto url = parse_url(options.server.contains("://") ? options.server : "http://" + options.server);
    if (!url) return fail("--server must be a URL such as http://127.0.0.1:7728: it {}", url.error().message);
    return std::vector{*url};
  }
  const ClusterOptions& cluster = options.cluster;
  const bool is_plugin = std::string_view(program_invocation_short_name).starts_with("kubectl-");
  if (is_plugin || !cluster.kubeconfig.empty() || !cluster.context.empty() || !cluster.spate_namespace.empty())
    return servers;
  for (const Address& address : find_local_runs(kSpateRun)) servers.push_back({.scheme = "http", .address = address});
  if (!servers.empty() && find_cluster("", ""))
    print_notice("This is your `spate run`. For the cluster, give --context, or run `kubectl spate`.");
  return servers;
}

int without_cluster(const std::function<Task<Result<>>(ServiceLocator&)>& work) {
  Runtime runtime({});
  if (const Result<> started = runtime.start(); !started) return exit_with(started);
  std::optional<Result<>> outcome;
  const auto stop = [&runtime] { runtime.loop().stop(); };
  const Running running(runtime.loop(), keep_outcome(work(runtime.services()), outcome), stop);
  runtime.run(stop);
  if (!outcome) return kInterrupted;
  return *outcome ? 0 : exit_with(fail("{}", shown(outcome->error().message)));
}

int with_status_query(QueryOptions& options, const std::vector<std::string>& formats, const Work& work) {
  // kubectl accepts -n=shop and -o=json, and CLI11 leaves the = in the value.
  for (std::string* value : {&options.cluster.ns, &options.output}) {
    if (value->starts_with('=')) value->erase(0, 1);
  }
  if (!options.output.empty() && std::ranges::count(formats, options.output) == 0) {
    print_notice(fmt::format("spate: -o must be one of {}, got {}", join(formats, ", "), quote(options.output)));
    return kUsageError;
  }
  const auto servers = servers_for(options);
  if (!servers) return exit_with(fail("{}", shown(servers.error().message)));
  if (servers->empty()) {
    bool interrupted = false;
    const int code = with_cluster(options.cluster, [&](ClusterClient& client) {
      return ask_cluster(client, options.all_namespaces, work, interrupted);
    });
    return interrupted ? kInterrupted : code;
  }
  const std::string ns = options.all_namespaces ? "" : options.cluster.ns;
  return without_cluster([&](ServiceLocator& services) { return ask_processes(services, *servers, ns, work); });
}

}  // namespace spate
