#pragma once

#include <set>

#include "sources/redis/client.h"

namespace spate::redis {

// Keeps a list of the keys that begin and end with given texts. Redis pushes nothing for a key that nobody has read, so
// this scans the database again and again, slowly enough to take little of the server's time.
class KeyScan {
 public:
  // Returns the scan that all triggers with these arguments share. It starts at the first call of `wait_for_first`.
  static std::shared_ptr<KeyScan> shared(ServiceLocator& services, const ClientSettings& settings,
                                         const std::string& prefix, const std::string& suffix);
  KeyScan(Loop& loop, std::shared_ptr<Client> client, std::string prefix, std::string suffix)
      : loop_(loop), client_(std::move(client)), prefix_(std::move(prefix)), suffix_(std::move(suffix)) {}

  // Gives the first pass a moment to finish. Fails if the last pass failed.
  Task<Result<>> wait_for_first();
  // What each key has between the prefix and the suffix.
  std::vector<std::string> names() const { return {names_.begin(), names_.end()}; }
  // False until the whole database has been scanned once.
  bool is_complete() const { return is_complete_; }
  // Calls `changed` when the list, or whether it is complete, has changed.
  Subscription follow(std::function<void()> changed) { return followers_.add(true, std::move(changed)); }

 private:
  Task<> keep_scanning();
  Task<Result<std::set<std::string>>> scan_all();
  Task<Result<>> scan_shard(std::string key_on_shard, std::set<std::string>& found);

  Loop& loop_;
  std::shared_ptr<Client> client_;
  std::string prefix_;
  std::string suffix_;
  std::set<std::string> names_;
  bool is_complete_ = false;
  std::optional<Error> failure_;
  Time started_at_ = kNever;
  Subscribers<bool> followers_;
  Signal passed_;
  Running scanner_;
};

}  // namespace spate::redis
