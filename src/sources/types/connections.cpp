// The `connections` trigger type, which KEDA does not have. It wakes a target from zero when a connection reaches its
// Service, and can size the target by its open connections.

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "engine/ports/service_gateway.h"
#include "engine/ports/source.h"
#include "net/address/ip_range.h"

namespace spate::sources {
namespace {

constexpr double kDefaultTarget = 100;
constexpr size_t kMostProbeRules = 64;
constexpr size_t kLongestProbePath = 512;
// A connection that came and went between two reads makes one reading active. The next read comes this much later.
constexpr Duration kArrivalCountsFor = 1s;
constexpr Duration kLossShownFor = 5min;

bool is_service_name(std::string_view name) {
  constexpr size_t kLongest = 63;
  return name.size() <= kLongest &&
         name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == std::string::npos;
}

std::string describe_path(const RouteState& state) {
  if (!state.obstacle.empty()) return "the gateway cannot serve this Service";
  if (state.ready_pods == 0) return "no pod is ready, so the gateway holds every connection";
  if (state.share == 0) return "connections go straight to the pods";
  if (state.share == 1) return "every connection passes through the gateway";
  return fmt::format("about {}% of new connections pass through the gateway, and the rest are estimated from those",
                     std::round(100 * state.share));
}

class Connections final : public Source {
 public:
  void declare(Params& params) override {
    params.add(request_.service, "serviceName", "The Service in front of the target, in the same namespace.")
        .required();
    params.add(request_.ports, "ports", "Names or numbers of the Service's ports. By default, all its TCP ports.");
    params
        .add(mode_, "mode",
             "With `wake` the gateway leaves the path once a pod is ready, and with `count` it stays. `auto` is `wake` "
             "if another trigger measures traffic.")
        .one_of({"auto", "wake", "count"})
        .or_default("auto");
    params
        .add(target_, "targetConnections",
             "Open connections per replica. If unset, mode `count` takes 100, and mode `wake` asks for one replica.")
        .above(0);
    params.add(rules().max_held, "maxHeld", "The most connections that wait for a pod, in each gateway.")
        .at_least(1)
        .at_most(ConnectionRules::kMostHeld)
        .or_default("2000");
    params.add(rules().hold_timeout, "holdTimeout", "How long a connection may wait for a pod.")
        .at_least(to_seconds(ConnectionRules::kShortestHold))
        .at_most(to_seconds(ConnectionRules::kLongestHold))
        .or_default("2m");
    params
        .add(rules().idle_timeout, "idleTimeout",
             "A connection that has been silent this long no longer keeps the target awake. By default it does.")
        .at_least(1)
        .at_most(86'400);
    params.add(rules().probe_paths, "probePaths", "Paths of plain HTTP probes, which do not count as traffic.");
    params.add(rules().probe_sources, "probeSources", "Addresses or CIDR ranges whose connections are all probes.");
  }

  void check(Params& params) override {
    if (!is_service_name(request_.service))
      params.error("serviceName", "must be a Service's name, got " + quote(request_.service),
                   "leave out the namespace, the port and the scheme");
    if (rules().probe_paths.size() > kMostProbeRules)
      params.error("probePaths", fmt::format("has more than {} paths", kMostProbeRules), "list fewer");
    if (rules().probe_sources.size() > kMostProbeRules)
      params.error("probeSources", fmt::format("has more than {} ranges", kMostProbeRules), "join some of them");
    for (const std::string& path : rules().probe_paths) {
      if (!path.starts_with('/') || path.size() > kLongestProbePath || path.find_first_of(" ?*") != std::string::npos)
        params.error("probePaths", "must have whole paths with no query or wildcard, got " + quote(path),
                     "write them as in /healthz,/ping");
    }
    for (const std::string& source : rules().probe_sources) {
      if (!IpRange::parse(source))
        params.error("probeSources", "must have IP addresses or ranges, got " + quote(source),
                     "write them as in 10.0.0.7,192.168.0.0/16");
    }
  }

  Result<> start(const SourceContext& context) override {
    if (context.owner.target.name.empty()) return fail("connections needs a ScaledObject's target");
    const bool only_wakes = mode_ == "auto" ? context.owner.measures_traffic : mode_ == "wake";
    request_.mode = mode_in_use_ = only_wakes ? GatewayMode::wake : GatewayMode::count;
    request_.owner = context.owner.meta;
    request_.target = context.owner.target;
    loop_ = &context.services.loop();
    read_again_.emplace(*loop_, context.changed);
    if (auto* gateway = context.services.find<ServiceGateway>()) route_ = gateway->open(request_, notifier());
    return {};
  }

  Task<Result<Reading>> read() override {
    if (!route_) {
      co_return reading_of(
          {.mode = request_.mode, .obstacle = "the gateway is off (fix: set the Helm value gateway.enabled)"});
    }
    CO_TRY(const RouteState state, co_await route_->state());
    co_return reading_of(state);
  }

  std::string describe() const override {
    return fmt::format("Service {} in mode {}", quote(request_.service),
                       mode_in_use_ == GatewayMode::wake ? "wake" : "count");
  }
  bool pushes() const override { return true; }
  std::shared_ptr<ServiceRoute> service_route() override { return route_; }

 private:
  ConnectionRules& rules() { return request_.rules; }

  // A scale-in that is under way can keep the route alive for longer than this source.
  std::function<void()> notifier() {
    return [this, alive = std::weak_ptr(alive_)] {
      if (!alive.expired()) read_again_->soon();
    };
  }

  Reading reading_of(const RouteState& state) {
    const ConnectionCounts& counts = state.counts;
    const bool counts_traffic = state.mode == GatewayMode::count;
    // Pods that ran before the gateway was in their path may have clients, so they get a whole cooldown.
    const bool had_unseen_pods = !last_ && counts_traffic && state.ready_pods > 0;
    const ConnectionCounts last = std::exchange(last_, counts).value_or(counts);
    const bool has_arrivals = had_unseen_pods || counts.arrived != last.arrived;
    if (has_arrivals) read_again_->no_later_than(loop_->now() + kArrivalCountsFor);
    mode_in_use_ = state.mode;

    // A target that nothing could wake must not be at zero.
    const bool active = counts.open > 0 || has_arrivals || !state.obstacle.empty();
    const bool sizes_target = target_ || counts_traffic;
    Reading reading = simple_reading(metric_name("connections-" + request_.service),
                                     sizes_target ? counts.load : static_cast<double>(active),
                                     sizes_target ? target_.value_or(kDefaultTarget) : 1, /*activation=*/0);
    reading.active = active;
    reading.detail = (counts.held > 0 ? fmt::format("{} held; ", counts.held) : "") + describe_path(state);
    reading.gap = recent_loss(last, counts);
    if (!state.obstacle.empty()) {
      reading.gap = "kept running, because nothing could wake it: " + state.obstacle;
      reading.partial = counts_traffic;
    }
    return reading;
  }

  // Says why connections were closed lately, if any were. The text has no count, so that the status is written once.
  std::string recent_loss(const ConnectionCounts& last, const ConnectionCounts& counts) {
    const Time now = loop_->now();
    if (counts.refused > last.refused) {
      loss_ = fmt::format("connections were refused, because too many were waiting (maxHeld is {})", rules().max_held);
      lost_at_ = now;
    }
    if (counts.timed_out > last.timed_out) {
      loss_ = fmt::format("connections were closed, because no pod of Service {} took them within {}",
                          quote(request_.service), spate::describe(rules().hold_timeout));
      lost_at_ = now;
    }
    if (now >= lost_at_ + kLossShownFor) return {};
    read_again_->no_later_than(lost_at_ + kLossShownFor);
    return loss_;
  }

  RouteRequest request_;
  std::string mode_;
  std::optional<double> target_;

  Loop* loop_ = nullptr;
  GatewayMode mode_in_use_ = GatewayMode::count;
  std::optional<ConnectionCounts> last_;  // Empty before the first reading.
  std::string loss_;
  Time lost_at_ = kLongAgo;
  std::optional<Alarm> read_again_;
  std::shared_ptr<bool> alive_ = std::make_shared<bool>();
  std::shared_ptr<ServiceRoute> route_;  // Null if there is no gateway.
};

}  // namespace

void connections(SourceCatalog& catalog) {
  catalog.push_back(
      {.name = "connections",
       .summary = "A trigger type that KEDA does not have: the TCP connections to a Service. At zero, spate's gateway "
                  "holds a connection while the target wakes, and then passes it to a ready pod. See "
                  "[gateway.md](../guides/gateway.md).",
       .interval = 1s,
       .tested_on = "a real gateway with real HTTP/1.1, gRPC, TLS and WebSocket clients, and a real kube-proxy",
       .make = [] { return std::make_unique<Connections>(); },
       .traits = {
           .reads = TriggerTraits::Reads::gateway, .pushes = true, .keda_hears_pushes = true, .unit = "connection"}});
}

}  // namespace spate::sources
