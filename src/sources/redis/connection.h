#pragma once

#include "sources/redis/dial.h"

namespace spate::redis {

// A lasting connection to one server. From the first call on, it reconnects by itself.
class Connection {
 public:
  // `invalidate` also hears, as a change of every key, that the connection was lost or regained.
  Connection(Network& network, Address address, Access access, Invalidate invalidate = [](const std::string*) {});

  // As Session::call, but a broken connection is first replaced, once. While the server is down it fails at once.
  Task<Result<Reply>> call(std::string commands, int count = 1);

  const Address& address() const { return address_; }
  bool up() const { return session_ && session_->fault() == Session::Fault::none; }
  bool tracking() const { return up() && tracking_; }

 private:
  Task<> keep_connected();
  Task<> serve(Dialed dialed);
  void note_tracking(const std::optional<Error>& refusal);

  Network& network_;
  Address address_;
  Access access_;
  Invalidate invalidate_;
  std::unique_ptr<Session> session_;
  bool tracking_ = false;
  bool refusal_logged_ = false;
  std::optional<Error> last_failure_;
  Time hopeful_until_ = kNever;  // Till then, a call waits for a session.
  Signal changed_;
  Running keeper_;
};

}  // namespace spate::redis
