#pragma once

#include "engine/ports/source.h"
#include "sources/redis/client_params.h"

namespace spate::redis {

// The base class of the Redis trigger types, each of which watches and reads one key.
class KeySource : public Source {
 public:
  explicit KeySource(Topology topology) : params_(std::make_unique<ClientParams>(topology)) {}

  void declare(Params& params) override { params_->declare(params); }
  void check(Params& params) override { params_->check(params); }
  Result<> start(const SourceContext& context) override;
  std::string describe() const override;
  bool pushes() const override { return client_ && client_->pushes(key_); }

 protected:
  const std::shared_ptr<Client>& client() const { return client_; }
  Task<Result<Reply>> call(std::initializer_list<std::string_view> words) const;
  // Returns Redis' TYPE of the key, which is "none" if the key does not exist.
  Task<Result<std::string>> key_type() const;

  std::string key_;

 private:
  std::unique_ptr<ClientParams> params_;  // Freed by `start`, as the shared client keeps the settings.
  std::shared_ptr<Client> client_;
  Subscription watch_;
};

// The sentences about this topology that go on a trigger type's page in the manual.
std::string topology_notes(Topology topology);

}  // namespace spate::redis
