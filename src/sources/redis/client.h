#pragma once

#include "base/services.h"
#include "base/subscribers.h"
#include "base/task.h"
#include "sources/redis/access.h"
#include "sources/redis/resp.h"

namespace spate::redis {

enum class Topology { single, cluster, sentinel };

struct ClientSettings {
  // The addresses, and the master's name or the database where there is one.
  std::string describe() const;
  // Equal only for equal settings.
  std::string fingerprint() const;

  Topology topology = Topology::single;
  std::vector<Address> addresses;  // Of the server, of some nodes of the cluster, or of the sentinels.
  Access access;
  std::string master_name;
  Access sentinel_access;
};

// Reads keys from a server, a cluster, or the master that sentinels name. It connects at the first call.
class Client {
 public:
  // Shared by all who have the same settings.
  static std::shared_ptr<Client> shared(Services& services, const ClientSettings& settings);
  virtual ~Client() = default;

  // Sends a command to the server that has `key`, which must outlive the task. A refusal is a Reply, not an Error.
  virtual Task<Result<Reply>> call(const std::string& key, std::string command) = 0;
  // Calls `changed` when the key may have changed since it was last read.
  virtual Subscription watch(const std::string& key, std::function<void()> changed);
  // Whether `watch` can be relied on just now.
  virtual bool pushes(const std::string& key) const = 0;

  const ClientSettings& settings() const { return settings_; }

 protected:
  explicit Client(ClientSettings settings) : settings_(std::move(settings)) {}

  // Null stands for every key.
  void announce(const std::string* key) const;
  bool is_watched(const std::string& key) const { return watchers_.contains(key); }

 private:
  ClientSettings settings_;
  Subscribers<std::string> watchers_;
};

}  // namespace spate::redis
