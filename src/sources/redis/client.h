#pragma once

#include "base/service_locator.h"
#include "base/subscribers.h"
#include "base/task.h"
#include "sources/redis/access.h"
#include "sources/redis/resp.h"

namespace spate::redis {

enum class Topology { single, cluster, sentinel };

// Which Redis deployment to reach, and how.
struct ClientSettings {
  // The text for messages: the addresses, then the master's name and the database if they are set.
  std::string describe() const;
  // Equal only for equal settings.
  std::string fingerprint() const;

  Topology topology = Topology::single;
  std::vector<Address> addresses;  // Of the server, of some nodes of the cluster, or of the sentinels.
  Access access;
  std::string master_name;
  Access sentinel_access;
};

// The interface through which triggers read and watch Redis keys, whether on one server, a cluster, or a master found
// through sentinels. It connects on the first call.
class Client {
 public:
  // Returns the client that all triggers with these settings share.
  static std::shared_ptr<Client> shared(ServiceLocator& services, const ClientSettings& settings);
  // The same, on a second connection without pushes, where large replies cannot delay other triggers.
  static std::shared_ptr<Client> shared_for_bulk(ServiceLocator& services, ClientSettings settings);
  virtual ~Client() = default;

  // Sends a command to the server that has `key`, which must outlive the task. An error reply from Redis is returned as
  // a Reply, not as an Error.
  virtual Task<Result<Reply>> call(const std::string& key, std::string command) = 0;
  // Calls `changed` when the key may have changed since it was last read.
  virtual Subscription watch(const std::string& key, std::function<void()> changed);
  // True if `watch` currently reports every change of the key.
  virtual bool pushes(const std::string& key) const = 0;

  // One key for each server that holds data, for commands such as SCAN that `call` must send to every server.
  virtual Task<Result<std::vector<std::string>>> key_of_each_shard() { co_return std::vector<std::string>(1); }

  const ClientSettings& settings() const { return settings_; }

 protected:
  explicit Client(ClientSettings settings) : settings_(std::move(settings)) {}

  // Notifies the watchers of `key`, or of every key if it is null.
  void notify_watchers(const std::string* key) const;
  bool is_watched(const std::string& key) const { return watchers_.contains(key); }

 private:
  ClientSettings settings_;
  Subscribers<std::string> watchers_;
};

}  // namespace spate::redis
