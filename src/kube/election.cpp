#include "kube/election.h"

#include "base/backoff.h"
#include "base/concurrency.h"
#include "engine/authority.h"

namespace spate {
namespace {

constexpr Duration kRequestTime = 2s;
constexpr Duration kAfterOutage = 250ms;
constexpr Duration kAfterRefusal = 5s;
constexpr std::string_view kLeftQuietly = "spate.sh/left-quietly";
constexpr int kMicroseconds = 6;

ApiRequest lease_request(std::string method, const Installation& self, Json body = {}) {
  const bool creates = method == "POST";
  if (creates) body.set("metadata", Json(body["metadata"]).set("name", self.lease));
  return {.method = std::move(method),
          .path = lease_resource().path(self.ns, creates ? "" : self.lease),
          .body = std::move(body),
          .lane = Lane::lease,
          .unguarded = true};
}

}  // namespace

Election::Election(Api& api, Installation self, std::string identity, std::function<void()> changed)
    : api_(api),
      self_(std::move(self)),
      identity_(std::move(identity)),
      changed_(std::move(changed)),
      informer_(
          api,
          {.resource = lease_resource(), .namespaces = {self_.ns}, .field_selector = "metadata.name=" + self_.lease},
          {[this](JsonView lease) { observe(lease); }, [this](const ObjectName&, JsonView) { observe({}); },
           [this] { news_.notify_all(); }}),
      competing_(api.loop(), compete()) {}

// A Lease that was deleted still runs its time, as its holder may not know yet.
void Election::observe(JsonView lease) {
  if (!lease.is_null() && is_older(version_of(lease), version_of(lease_))) return;
  const std::string before = holder();
  const bool renewed = lease["spec"] != lease_["spec"];
  lease_ = lease;
  if (!lease.is_null() && renewed) {
    const auto seconds = std::clamp<int64_t>(lease["spec"]["leaseDurationSeconds"].integer().value_or(0), 0, 3600);
    const Duration lasts = std::max<Duration>(std::chrono::seconds(seconds), kLeaseTime);
    expires_at_ = holder().empty() || holder() == identity_ ? kLongAgo : api_.loop().now() + lasts;
    if (holder() != identity_) leads_ = false;
  }
  if (holder() != before) changed_();
  news_.notify_all();
}

Time Election::next_bid() const {
  if (!informer_.synced()) return kNever;
  return leads_ && !lease_.is_null() ? holds_until_ - kHoldingTime + kBetweenRenewals : expires_at_;
}

Task<> Election::compete() {
  Loop& loop = api_.loop();
  for (;;) {
    while (loop.now() < next_bid()) co_await news_.wait(next_bid());
    auto outcome = co_await bid();
    // Another got there first, or the watch is behind.
    if (!outcome && (outcome.error().status == kConflict || outcome.error().status == kNotFound)) {
      const bool lacks_namespace = lease_.is_null() && outcome.error().status == kNotFound;
      if (!lacks_namespace) outcome = co_await refresh();
    }
    if (outcome) {
      trouble_.recovered("the Lease can be written again");
      continue;
    }
    trouble_.failed(loop.now(), "cannot write the Lease", outcome.error().message);
    // A server that has just started refuses everything for a moment, so a leader does not wait longer for that.
    const bool refused = outcome.error().status / 100 == 4 && !leads_;
    co_await sleep_for(refused ? kAfterRefusal : kAfterOutage);
  }
}

Task<Result<>> Election::bid() {
  const Time sent_at = api_.loop().now();
  const std::string stamp = format_rfc3339(api_.loop().wall(), kMicroseconds);
  const bool first = lease_.is_null() || lease_["spec"]["acquireTime"].is_null();
  const bool quiet = holder().empty() && lease_["metadata"]["annotations"][kLeftQuietly].text() == "true";
  // One whose Lease ran out had stopped writing by its own clock.
  const Duration flight = kLongestStraggling - (holder().empty() ? 0s : kLeaseTime - kHoldingTime);
  Json spec = Json::object(
      {{"holderIdentity", identity_}, {"leaseDurationSeconds", int64_t{kLeaseTime / 1s}}, {"renewTime", stamp}});
  if (holder() != identity_) {
    spec.set("acquireTime", stamp)
        .set("leaseTransitions", first ? 0 : lease_["spec"]["leaseTransitions"].integer().value_or(0) + 1);
  }
  CO_TRY_VOID(co_await send(std::move(spec), /*quiet=*/false));
  if (holder() != identity_) co_return {};
  holds_until_ = sent_at + kHoldingTime;
  if (std::exchange(leads_, true)) co_return {};
  ++term_;
  stragglers_until_ = quiet ? kLongAgo : api_.loop().now() + flight;
  changed_();
  co_return {};
}

// The server's word counts even if its store has gone back in time.
Task<Result<>> Election::refresh() {
  const auto lease = co_await within(kRequestTime, api_.call(lease_request("GET", self_)));
  if (!lease && lease.error().status != kNotFound) co_return fail(lease.error());
  if (!lease_.is_null()) lease_.set("metadata", nullptr);
  observe(lease ? lease->view() : JsonView());
  co_return {};
}

Task<Result<>> Election::send(Json spec, bool quiet) {
  Json metadata = self_.metadata();
  metadata.set("annotations", Json(metadata["annotations"]).set(kLeftQuietly, quiet ? "true" : "false"));
  if (!lease_.is_null()) metadata.set("resourceVersion", version_of(lease_));
  const Json body = Json::object({{"metadata", metadata}, {"spec", std::move(spec)}});
  CO_TRY(const Json lease,
         co_await within(kRequestTime, api_.call(lease_request(lease_.is_null() ? "POST" : "PATCH", self_, body))));
  observe(lease);
  co_return {};
}

Task<> Election::resign(bool quiet) {
  competing_ = {};
  leads_ = false;
  // A bid that was just cut short may yet have changed the Lease.
  for (int attempt = 0; attempt < 2; ++attempt) {
    if (holder() == identity_) {
      const auto freed = co_await send(Json::object({{"holderIdentity", ""}}), quiet);
      if (freed || freed.error().status != kConflict) co_return;
    } else if (api_.loop().now() < expires_at_ || !informer_.synced()) {
      co_return;
    }
    if (!co_await refresh()) co_return;
  }
}

Task<> announce(Api& api, Installation self) {
  for (Backoff backoff(1s, 30s);; co_await sleep_for(backoff.next())) {
    const Json body = Json::object(
        {{"metadata", self.metadata()},
         {"spec",
          Json::object({{"acquireTime", nullptr}, {"renewTime", format_rfc3339(api.loop().wall(), kMicroseconds)}})}});
    auto reply = co_await api.call(lease_request("PATCH", self, body));
    if (!reply && reply.error().status == kNotFound) reply = co_await api.call(lease_request("POST", self, body));
    if (reply) co_return;
    if (reply.error().status != kForbidden && reply.error().status != kNotFound) continue;
    co_return log::info("cannot write the Lease, so commands such as `spate status` will not find this controller",
                        {{"error", reply.error().message}});
  }
}

}  // namespace spate
