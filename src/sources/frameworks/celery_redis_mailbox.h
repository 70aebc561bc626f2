#pragma once

#include "sources/frameworks/celery_mailbox.h"
#include "sources/redis/watched_keys.h"

namespace spate::frameworks::celery {

// Carries Celery's remote control over Redis. A question is published on a channel, and workers push their answers onto
// a list of spate's own, which expires by itself.
class RedisMailbox final : public Mailbox {
 public:
  // Returns the mailbox that all triggers with these settings and this `global_keyprefix` share.
  static std::shared_ptr<RedisMailbox> shared(ServiceLocator& services, const redis::ClientSettings& settings,
                                              const std::string& prefix);
  RedisMailbox(Loop& loop, std::shared_ptr<redis::Client> client, std::string prefix);
  ~RedisMailbox() override { cancel_rounds(); }

 private:
  Task<Result<Answers>> broadcast() override;
  Task<Result<int64_t>> publish_questions(bool with_scheduled);
  Task<Result<Answers>> collect(int64_t listeners);
  std::string ticket_for(std::string_view method) const { return fmt::format("{} {}", round_, method); }

  std::shared_ptr<redis::Client> client_;
  std::string prefix_;
  std::string name_;  // Of the list for the answers, without the prefix.
  int64_t round_ = 0;
};

}  // namespace spate::frameworks::celery
