#include "cli/status/cluster_provider.h"

#include <algorithm>
#include <iterator>

#include "base/text.h"
#include "cli/status/stored_provider.h"
#include "engine/telemetry/state.h"
#include "kube/leadership/brake.h"
#include "observe/local_runs.h"

namespace spate {
namespace {

constexpr Duration kPortForwardTimeout = 10s;

}  // namespace

Result<Url> local_address_of(const ClusterClient& client, const Installation& at) {
  const auto here = find_local_runs(client.config.server.shown());
  const auto same = std::ranges::find(here, at.live_port, &Address::port);
  if (same == here.end()) return fail("the controller runs neither in a pod nor here; give its address with --server");
  return Url{.scheme = "http", .address = *same};
}

Task<Result<std::unique_ptr<PortForward>>> forward_to(ClusterClient& client, Installation at) {
  auto forward = co_await with_timeout(
      kPortForwardTimeout,
      PortForward::open(client.services, client.api, client.config.server, {at.ns, at.pod}, at.live_port));
  if (failed_with(forward, ErrorKind::denied))
    co_return fail(ErrorKind::denied, "you may not port-forward to pod {}/{} (get and create pods/portforward)", at.ns,
                   at.pod);
  if (!forward) co_return fail("cannot port-forward to pod {}/{}: {}", at.ns, at.pod, forward.error().message);
  co_return forward;
}

Task<Result<>> ClusterProvider::connect(std::string ns) {
  installation_.reset();
  auto found = co_await client_.find_controller(ns);
  if (failed_with(found, ErrorKind::denied))
    co_return fail("you may not read the controller's Lease (get or list leases.coordination.k8s.io)");
  CO_TRY(installation_, std::move(found));
  const Installation& at = *installation_;
  if (at.live_port == 0) co_return fail("the controller serves no live state");
  if (at.pod.empty()) {
    CO_TRY(const Url server, local_address_of(client_, at));
    live_.emplace(client_.services, server);
    co_return {};
  }
  CO_TRY(forward_, co_await forward_to(client_, at));
  live_.emplace([this](std::string target) { return forward_->get(std::move(target), LiveProvider::kLargestReply); });
  co_return {};
}

Task<Result<Listing>> ClusterProvider::list_live(std::string ns) {
  if (live_ && (installation_->covers(ns) || ns.empty())) {
    auto listing = co_await live_->list(ns);
    // A replica that reports standby has lost the Lease, so the leader is looked up again.
    if (listing && (listing->rows.empty() || listing->rows.front()["state"].text() != name_of(State::standby)))
      co_return listing;
  }
  live_.reset();
  CO_TRY_VOID(co_await connect(ns));
  auto listing = co_await live_->list(ns);
  if (!listing) live_.reset();
  co_return listing;
}

Task<Result<Listing>> ClusterProvider::list(std::string ns) {
  auto live = co_await list_live(ns);
  if (live && ns.empty() && !installation_->namespaces.empty()) co_await add_uncovered(*live);
  if (live) co_return live;
  CO_TRY(Listing listing, co_await list_stored(client_.api, ns));
  listing.notices.insert(
      listing.notices.begin(),
      fmt::format("Live readings are missing: {}. This is from the objects' status and events.", live.error().message));
  if (installation_) co_await note_brake(listing);
  co_return listing;
}

// Adds the stored rows of the namespaces that this controller does not watch.
Task<> ClusterProvider::add_uncovered(Listing& listing) {
  auto stored = co_await list_stored(client_.api, "");
  if (!stored) co_return;
  std::erase_if(stored->rows, [this](const Json& row) { return installation_->covers(row["namespace"].text()); });
  if (stored->rows.empty()) co_return;
  std::ranges::move(stored->rows, std::back_inserter(listing.rows));
  listing.live = false;
  listing.notices.push_back(
      fmt::format("Live readings are missing outside {}: -n finds another namespace's controller.",
                  join(installation_->namespaces, ", ")));
}

Task<> ClusterProvider::note_brake(Listing& listing) {
  const auto brake = co_await client_.api.call(
      {.path = Resource{"v1", "configmaps"}.path(installation_->ns, installation_->brake_name())});
  if (brake && read_brake((*brake)["data"], {}, {}).frozen)
    listing.notices.emplace_back("All scaling is frozen by the brake.");
}

Task<Result<Json>> ClusterProvider::detail(Json row) {
  const bool live = live_ && installation_->covers(row["namespace"].text());
  return live ? live_->detail(std::move(row)) : stored_detail(client_.api, std::move(row));
}

Task<Result<Json>> ClusterProvider::ask_process(Json row, std::string path) {
  if (!live_ || !installation_->covers(row["namespace"].text()))
    CO_TRY_VOID(co_await connect(row["namespace"].string()));
  co_return co_await live_->ask_process(std::move(row), std::move(path));
}

}  // namespace spate
