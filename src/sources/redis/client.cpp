#include "sources/redis/client.h"

#include "base/encoding.h"
#include "base/shared_by_key.h"
#include "base/text.h"
#include "sources/redis/cluster_client.h"
#include "sources/redis/connection.h"
#include "sources/redis/sentinel_client.h"

namespace spate::redis {
namespace {

// The client for one standalone server.
class SingleClient final : public Client {
 public:
  SingleClient(Network& network, const ClientSettings& settings)
      : Client(settings),
        connection_(network, settings.addresses.front(), settings.access,
                    [this](const std::string* key) { notify_watchers(key); }) {}

  Task<Result<Reply>> call(const std::string& /*key*/, std::string command) override {
    return connection_.call(std::move(command));
  }
  bool pushes(const std::string& /*key*/) const override { return connection_.tracking(); }

 private:
  Connection connection_;
};

template <class T>
std::shared_ptr<Client> shared_client(ServiceLocator& services, const ClientSettings& settings) {
  struct Clients : SharedByKey<T> {
    explicit Clients(ServiceLocator& /*services*/) {}
  };
  return services.get<Clients>().get(settings.fingerprint(), services.get<Network>(), settings);
}

std::string fingerprint_of(const Access& access) {
  return fingerprint({access.tls ? access.tls->fingerprint() : "", access.username, access.password.reveal(),
                      std::to_string(access.database), access.wants_tracking ? "tracking" : ""});
}

}  // namespace

std::string ClientSettings::describe() const {
  std::vector<std::string> servers;
  servers.reserve(addresses.size());
  for (const auto& address : addresses) servers.push_back(address.text());
  std::string text = join(servers, ",");
  if (topology == Topology::sentinel) text += " master " + quote(master_name);
  if (access.database != 0) text += fmt::format(" database {}", access.database);
  return text;
}

std::string ClientSettings::fingerprint() const {
  return spate::fingerprint({describe(), master_name, fingerprint_of(access), fingerprint_of(sentinel_access)});
}

std::shared_ptr<Client> Client::shared(ServiceLocator& services, const ClientSettings& settings) {
  switch (settings.topology) {
    case Topology::cluster: return shared_client<ClusterClient>(services, settings);
    case Topology::sentinel: return shared_client<SentinelClient>(services, settings);
    case Topology::single: break;
  }
  return shared_client<SingleClient>(services, settings);
}

std::shared_ptr<Client> Client::shared_for_bulk(ServiceLocator& services, ClientSettings settings) {
  settings.access.wants_tracking = false;
  return shared(services, settings);
}

Subscription Client::watch(const std::string& key, std::function<void()> changed) {
  return watchers_.add(key, std::move(changed));
}

void Client::notify_watchers(const std::string* key) const {
  if (key != nullptr) return watchers_.notify(*key);
  watchers_.notify_all();
}

}  // namespace spate::redis
