#pragma once

#include "faults/api_server.h"
#include "faults/clocks.h"

namespace spate::faults {

// The network between one spate process and the API server. It outlives the process, as its requests may.
class Link {
 public:
  // `shown` is told of each object as the process receives it in a list, a watch or from /scale.
  Link(Loop& world, Dice& dice, ApiServer& server, int sender, std::function<void(JsonView object)> shown)
      : world_(world), dice_(dice), server_(server), sender_(sender), shown_(std::move(shown)), under_way_(world) {}

  Task<Result<std::unique_ptr<HttpExchange>>> open(HttpRequest request);
  void drop_watches();

  Time down_until = kLongAgo;   // Connections are refused.
  Time dark_until = kLongAgo;   // Nothing is answered.
  Time flaky_until = kLongAgo;  // Requests fail, are throttled or come late, and replies are lost or come late.
  std::map<std::string, Time> stale_until;  // By plural: its watches hold their events back.

 private:
  class Reply;
  class Watch;
  struct Flight {
    std::optional<Result<HttpResponse>> reply;
    Signal ended;
  };

  Task<> carry(Call call, std::shared_ptr<Flight> flight);
  Result<HttpResponse> deliver(const Call& call);
  bool strikes(int one_in) { return world_.now() < flaky_until && dice_.one_in(one_in); }

  Loop& world_;
  Dice& dice_;
  ApiServer& server_;
  int sender_;
  std::function<void(JsonView)> shown_;
  int drops_ = 0;
  std::vector<ApiServer::Collection*> watched_;
  TaskGroup under_way_;
};

}  // namespace spate::faults
