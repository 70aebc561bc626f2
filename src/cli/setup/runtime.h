#pragma once

#include "base/service_locator.h"
#include "cli/setup/command.h"
#include "net/loop/event_loop.h"
#include "net/socket/network.h"
#include "observe/api.h"
#include "observe/local_runs.h"
#include "sources/stores/stores.h"
#include "spec/objects/annotations.h"

namespace spate {

// The flags that the long-running commands, `spate controller` and `spate run`, share.
struct RuntimeOptions {
  std::string listen;
  std::string live_listen;
  std::string pace = "fast";
  std::string log_level = "info";
  std::string log_format = "auto";
  std::vector<std::string> ca_folders{"/custom/ca"};
  std::vector<std::string> identity_hosts;
  std::vector<std::string> identity_secret_namespaces;
  std::string secret_refresh = "5m";
  bool scheduler = true;
  bool dashboard = true;
  std::function<void(std::string_view line)> log_sink;  // Standard error if unset.

  std::vector<Flag> flags();
  std::vector<Flag> log_flags();  // The part of `flags` that `configure_log` uses.
};

// `loop` gives each line its time, so it must outlive all logging.
void configure_log(const RuntimeOptions& options, const Loop& loop);

// What a command needs before it can read triggers: the event loop, logging, the network and other shared services, and
// the HTTP servers for health, metrics and live state.
class Runtime {
 public:
  explicit Runtime(RuntimeOptions options);

  // Sets up the services, with network settings from the environment. Serves health and metrics if --listen is set.
  Result<> start(std::function<bool()> ready = [] { return true; });
  // Serves live state on loopback, and returns the port, or 0 with --live-listen=off. Unless `group` is empty, it also
  // records the address for `spate status` on this machine to find: see observe/local_runs.h.
  Result<int> serve_live(std::string command, std::string_view group);
  // Runs the loop until `loop().stop()`. SIGTERM and SIGINT call `on_stop_signal`, each time.
  void run(const std::function<void()>& on_stop_signal);

  EventLoop& loop() { return loop_; }
  ServiceLocator& services() { return services_; }
  Pace pace() const { return options_.pace == "keda" ? Pace::keda : Pace::fast; }

 private:
  RuntimeOptions options_;
  EventLoop loop_;
  std::optional<Network> network_;
  std::optional<KnownSecretStores> stores_;
  std::optional<HttpServer> server_;
  std::optional<LiveApi> live_api_;
  std::optional<HttpServer> live_server_;
  LocalRunFile note_;
  ServiceLocator services_{loop_};
};

// Logs why a long-running command cannot go on, and returns its exit code.
int give_up(const Error& error);

}  // namespace spate
