#pragma once

#include <list>
#include <map>
#include <set>

#include "base/log.h"
#include "base/secret.h"
#include "gateway/link/channel.h"
#include "gateway/proxy/proxy.h"

namespace spate::link {

// The gateway's side of the link. It lets the leading controller, and no one else, set the routes of its Proxy, and
// sends that controller the counts. The routes stay when a link ends.
class Server : NonCopyable {
 public:
  // Succeeds if the key is that of the leading controller.
  using KeyChecker = std::function<Task<Result<>>(Secret key)>;
  static constexpr size_t kMostCandidates = 256;

  Server(EventLoop& loop, std::unique_ptr<Descriptor> listener, ProxyOptions options, KeyChecker check_key);

  const Proxy& proxy() const { return proxy_; }
  bool is_linked() const { return channel_ != nullptr; }
  bool has_been_linked() const { return has_been_linked_; }
  // How many connections to the control port did not prove to be the controller.
  int64_t rejected() const { return rejected_; }

 private:
  // A connection to the control port whose key has not been accepted yet.
  struct Candidate {
    std::string ip;
    std::unique_ptr<Channel> channel;
    Running checking;
  };

  Task<> keep_accepting();
  void drop_a_candidate();
  Task<> check(Candidate& candidate);
  Task<Result<>> authenticate(Channel& channel);
  void begin_link(std::unique_ptr<Channel> channel, const std::string& ip);
  Task<> serve();
  void set_route(Route route);
  void take_ports_from_others(const Route& route);
  void send_counts(const std::string& service);
  void send_changed_counts();

  EventLoop& loop_;
  std::unique_ptr<Descriptor> listener_;
  KeyChecker check_key_;
  bool has_been_linked_ = false;
  int64_t rejected_ = 0;
  log::FailureLog rejections_;
  std::map<std::string, ConnectionCounts> sent_;  // For each route, the proxy's counts when they were last sent.
  std::set<std::string> changed_;
  Alarm reporter_{loop_, [this] { send_changed_counts(); }};
  std::unique_ptr<Channel> channel_;  // Null while there is no link.
  Proxy proxy_;
  std::list<Candidate> candidates_;  // Oldest first.
  Running serving_;
  Running acceptor_;
};

}  // namespace spate::link
