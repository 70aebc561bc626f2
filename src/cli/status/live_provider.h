#pragma once

#include "base/service_locator.h"
#include "cli/status/provider.h"
#include "net/http/message.h"

namespace spate {

// The path of a row's object below /api/v1/.
std::string object_path(JsonView row);

// Gets the state for `spate status` from the live HTTP API of one running spate process.
class LiveProvider final : public StatusProvider {
 public:
  static constexpr size_t kLargestReply = size_t{16} << 20;
  using Get = std::function<Task<Result<HttpResponse>>(std::string target)>;

  explicit LiveProvider(Get get) : get_(std::move(get)) {}
  // Connects to `server` directly, with no port-forward.
  LiveProvider(ServiceLocator& services, const Url& server);

  Task<Result<Listing>> list(std::string ns) override;
  Task<Result<Json>> detail(Json row) override;
  Task<Result<Json>> ask_process(Json /*row*/, std::string path) override { return fetch(std::move(path)); }

 private:
  Task<Result<Json>> fetch(std::string target);

  Get get_;
};

}  // namespace spate
