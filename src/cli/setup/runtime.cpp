#include "cli/setup/runtime.h"

#include <malloc.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "base/log.h"
#include "base/text.h"
#include "engine/telemetry/object_registry.h"
#include "observe/listener.h"
#include "observe/metrics.h"
#include "sources/http/identity_hosts.h"

namespace spate {
namespace {

constexpr Duration kMallocTrimInterval = 20s;

// In the order of log::Level.
std::vector<std::string> level_names() { return {"debug", "info", "warning", "error"}; }

Task<HttpResponse> serve_health_and_metrics(ServiceLocator& services, ServedRequest request,
                                            std::function<bool()> ready) {
  if (request.path == "/metrics") co_return serve_metrics(services, request);
  if (request.path == "/healthz") co_return text_response(200, "ok\n");
  if (request.path == "/readyz") co_return ready() ? text_response(200, "ok\n") : text_response(503, "starting\n");
  co_return text_response(404, "not found\n");
}

}  // namespace

std::vector<Flag> RuntimeOptions::log_flags() {
  return {{"--log-level", "The lowest level to log", &log_level, level_names()},
          {"--log-format", "auto is text on a terminal and JSON otherwise", &log_format, {"auto", "text", "json"}}};
}

std::vector<Flag> RuntimeOptions::flags() {
  const std::vector<Flag> own{
      {"--listen", "Serve /healthz, /readyz and /metrics here, as host:port or :port", &listen},
      {"--live-listen",
       fmt::format(
           "The loopback address for `spate status` and the dashboard, or `off`; by default {}, or else a free port",
           kDefaultLiveAddress),
       &live_listen},
      {"--pace",
       "Timings that a manifest leaves unset: as fast as is safe, or KEDA's and the HPA's defaults",
       &pace,
       {"fast", "keda"}},
      {"--ca-dir", "A folder of extra CA certificates for triggers; repeatable (default /custom/ca)", &ca_folders},
      {std::string(IdentityHosts::kFlag),
       "A HOST[:PORT] or *.SUFFIX that may receive spate's own cloud identity; repeatable", &identity_hosts},
      {std::string(KnownSecretStores::kFlag),
       "A namespace, or *, that may read secret stores with spate's own identity; repeatable",
       &identity_secret_namespaces},
      {"--secret-refresh", "How often to reread a secret from Vault or a cloud secret store", &secret_refresh},
      {"--scheduler", "Act on Schedule objects. On unless --scheduler=false", &scheduler},
      {"--dashboard", "Serve the dashboard, on loopback. On unless --dashboard=false", &dashboard},
  };
  return concat(own, log_flags());
}

void configure_log(const RuntimeOptions& options, const Loop& loop) {
  const auto levels = level_names();
  const bool text = options.log_format == "auto" ? isatty(STDERR_FILENO) != 0 : options.log_format == "text";
  log::configure({.level = static_cast<log::Level>(std::ranges::find(levels, options.log_level) - levels.begin()),
                  .format = text ? log::Format::text : log::Format::json,
                  .clock = [&loop] { return loop.wall(); },
                  .sink = options.log_sink});
}

Runtime::Runtime(RuntimeOptions options) : options_(std::move(options)) { configure_log(options_, loop_); }

Result<> Runtime::start(std::function<bool()> ready) {
  TRY(auto settings, NetworkSettings::from_environment());
  settings.ca_folders = options_.ca_folders;
  services_.provide(loop_);
  if (!options_.listen.empty() || options_.live_listen != "off") services_.get<ObjectRegistry>().keep_usage();
  services_.provide(network_.emplace(loop_, std::move(settings)));
  for (const auto& host : options_.identity_hosts) TRY_VOID(services_.get<IdentityHosts>().allow(host));
  const auto refresh = parse_duration(options_.secret_refresh);
  if (!refresh || *refresh < 1s || *refresh > 24h)
    return fail("--secret-refresh must be from 1s to 24h, with its unit, got {}", quote(options_.secret_refresh));
  services_.provide<SecretStores>(stores_.emplace(
      services_, KnownSecretStores::Options{*refresh, split(join(options_.identity_secret_namespaces, ","), ',')}));
  if (options_.listen.empty()) return {};
  TRY(auto listener, listen_on(loop_, options_.listen));
  server_.emplace(loop_, std::move(listener), [this, ready = std::move(ready)](ServedRequest request) {
    return serve_health_and_metrics(services_, std::move(request), ready);
  });
  return {};
}

Result<int> Runtime::serve_live(std::string command, std::string_view group) {
  if (options_.live_listen == "off") return 0;
  TRY(auto listener, listen_on_loopback(loop_, options_.live_listen));
  const LiveApi& api = live_api_.emplace(services_, LiveOptions{.command = std::move(command),
                                                                .pace = options_.pace,
                                                                .scheduler = options_.scheduler,
                                                                .dashboard = options_.dashboard});
  live_server_.emplace(
      loop_, std::move(listener.socket), [&api](ServedRequest request) { return api.answer(std::move(request)); },
      HttpServerOptions{.largest_body = 0});
  const auto noted = group.empty() ? Result<>() : note_.post(group, listener.address);
  Json fields = Json::object({{"url", "http://" + listener.address.text()}});
  if (!noted) fields.set("note", "`spate status` needs --server to find it: " + noted.error().message);
  log::write(log::Level::info, "serving live state", fields);
  return listener.address.port;
}

void Runtime::run(const std::function<void()>& on_stop_signal) {
  for (const int number : {SIGTERM, SIGINT}) loop_.on_signal(number, on_stop_signal);
  // glibc keeps the memory that is freed after a busy period, unless it is told to return it.
  Alarm trimming(loop_, [&trimming] {
    malloc_trim(0);
    trimming.after(kMallocTrimInterval);
  });
  trimming.after(kMallocTrimInterval);
  loop_.run();
}

int give_up(const Error& error) {
  log::error(error.message);
  return 1;
}

}  // namespace spate
