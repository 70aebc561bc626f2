#include "kube/gateway/route_publisher.h"

#include <cstdint>

#include "kube/gateway/slice_manifest.h"

namespace spate {
namespace {

ObjectName service_of(const std::string& route) {
  const size_t slash = route.find('/');
  return {route.substr(0, slash), route.substr(slash + 1)};
}

}  // namespace

std::string route_name(const ObjectName& service) { return service.first + "/" + service.second; }

RoutePublisher::RoutePublisher(Api& api, Network& network, const GatewayOptions& options, Hooks hooks)
    : loop_(api.loop()),
      options_(options),
      hooks_(std::move(hooks)),
      ports_(std::hash<std::string>()(options.key)),
      owner_(api, options, [this] { review_.soon(); }),
      slices_(
          api, options.namespaces,
          [this](const ObjectName& service) {
            hooks_.changed(service);
            if (slices_.is_made_by(service, controller())) check_wanted(service);
          },
          [this] { review_.soon(); }),
      links_(
          api, network, options,
          {.changed = [this] { review_.soon(); },
           .route_set = [this](const std::string& route) { hooks_.changed(service_of(route)); },
           .counts_changed = [this](const std::string& route) { hooks_.counts_changed(service_of(route)); },
           .found =
               [this](const Route& route) {
                 const ObjectName service = service_of(route.service);
                 for (const RoutePort& port : route.ports) ports_.adopt(service, port.name, port.listen);
                 check_wanted(service);
               },
           .allows = [this](const RouteClient& client) { return hooks_.allows(service_of(client.service), client); }}) {
}

void RoutePublisher::review() {
  const bool knows_slices = slices_.synced() || slices_.watch_error();
  if (!ready_ && knows_slices && owner_.known() && (links_.has_link() || links_.settled())) {
    ready_ = true;
    // The gateways' ports have been adopted first, because a tenant may be able to edit a slice.
    slices_.for_each([this](const ObjectName& service, JsonView slice) {
      for (const JsonView port : slice["ports"].items())
        ports_.adopt(service, port["name"].string(), static_cast<uint16_t>(port["port"].integer().value_or(0)));
    });
  }
  if (ready_) hooks_.all_changed();
}

void RoutePublisher::withdraw(const ObjectName& service) {
  slices_.want(service, {});
  unwanted_.erase(service);
  check_wanted(service);
}

void RoutePublisher::check_wanted(const ObjectName& service) {
  if (hooks_.is_wanted(service)) return;
  removal_.no_later_than(unwanted_.try_emplace(service, loop_.now() + kLinger).first->second);
}

void RoutePublisher::remove_unwanted() {
  for (const auto& [service, due] : std::exchange(unwanted_, {})) {
    if (hooks_.is_wanted(service)) continue;
    if (due > loop_.now()) {
      unwanted_[service] = due;
      removal_.no_later_than(due);
    } else if (slices_.is_made_by(service, controller())) {
      withdraw(service);
    } else {
      links_.remove_route(route_name(service));
      ports_.release(service);
      slices_.forget_service(service);
    }
  }
}

}  // namespace spate
