#pragma once

#include "sources/redis/client.h"

namespace spate::redis {

// A command and its arguments. The second word is the key, which chooses the node of a cluster.
using Words = std::vector<std::string>;

// Sends the commands in one pipeline, and returns their replies in order. An error reply fails them all.
Task<Result<std::vector<Reply>>> call_all(Client& client, std::vector<Words> commands);
Task<Result<Reply>> call_one(Client& client, Words words);

// The texts in a reply such as that of SMEMBERS.
std::vector<std::string> texts_in(const Reply& reply);

struct ScoredMember {
  std::string member;
  double score = 0;
};
// Reads the reply to a command with WITHSCORES, which RESP2 and RESP3 shape differently.
std::vector<ScoredMember> scored_members(const Reply& reply);

// Reads a changing set of keys, and watches each for as long as it keeps being read.
class WatchedKeys {
 public:
  // `changed` is called when a watched key may have changed.
  WatchedKeys(Loop& loop, std::shared_ptr<Client> client, std::function<void()> changed)
      : loop_(loop), client_(std::move(client)), changed_(std::move(changed)) {}

  // Like `call_all`, and watches the key of each command, or all the keys of an EXISTS.
  Task<Result<std::vector<Reply>>> read(std::vector<Words> commands);

  // True if every change of a watched key is announced.
  bool pushes() const;
  // The time since which the key is known not to have changed, even briefly. kNever if there is no such time.
  Time unchanged_since(const std::string& key) const;

 private:
  struct Watch {
    Subscription subscription;
    Time read_at;
    // Redis announces one change of a key, and then none until the key is read again.
    bool is_tracked = false;
    Time tracked_since = kNever;
  };

  void watch(const std::string& key);

  Loop& loop_;
  std::shared_ptr<Client> client_;
  std::function<void()> changed_;
  std::map<std::string, Watch> watches_;
};

}  // namespace spate::redis
