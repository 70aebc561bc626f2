#pragma once

#include <optional>

#include "base/json.h"
#include "base/shared_by_key.h"
#include "sources/http/requests.h"

namespace spate::nats {

struct Account {
  std::string id;
  std::string name;  // May be empty.
};

struct ConsumerName {
  std::string stream;
  std::string consumer;
};

struct Backlog {
  double messages = 0;
  bool has_consumer = true;          // If false, no server has the consumer, and `messages` counts the whole stream.
  double unacknowledged = 0;         // Included in `messages`.
  std::optional<double> deliveries;  // A counter, in which a message that is delivered again counts again.
};

// One NATS server's /jsz page, parsed: the JetStream streams and consumers of one account.
struct Report {
  struct Consumer {
    Backlog backlog;
    std::string leader;
  };

  static Result<Report> parse(std::string_view body, const Account& account);
  // The error says whether it is the account, the stream or the consumer that is missing.
  Result<Consumer> find(const ConsumerName& name) const;
  // The number of messages in the stream, if this server has the stream but not the consumer. Otherwise 0.
  double messages_without_consumer(const ConsumerName& name) const;
  bool is_clustered() const { return cluster_size > 1; }

  std::string server_id;
  int64_t cluster_size = 0;
  bool has_account = false;
  std::map<std::string, std::map<std::string, Consumer>> streams;
  std::map<std::string, double> messages;  // By stream.
};

// The hosts on which a cluster's servers may have their monitoring ports, from the /varz page of the server at
// `endpoint`.
std::vector<std::string> peer_hosts(JsonView varz, const std::string& endpoint);

// Reads the lag of one account's JetStream consumers from the HTTP monitoring ports of a NATS server or cluster.
// Triggers that read at the same time share one request.
class Monitor {
 public:
  // `tenant` is the namespace of the triggers that use this monitor.
  Monitor(ServiceLocator& services, Url endpoint, Account account, std::string tenant);

  // In a cluster, only the consumer's leader has the true lag. `host` caches the leader's host between calls.
  Task<Result<Backlog>> lag(const ConsumerName& name, std::string& host);

 private:
  using SharedReport = Result<std::shared_ptr<const Report>>;

  Task<Result<Backlog>> lag_at_leader(const ConsumerName& name, std::string& host);
  bool is_leader(const Report& report, const Report::Consumer& consumer) const;
  Task<SharedReport> report(const std::string& host) { return reports_.join(host, fetch_report(host)); }
  Task<SharedReport> fetch_report(std::string host);
  Task<bool> discover();
  Task<Result<Json>> varz(const std::string& host);
  HttpCall call(const std::string& host, std::string_view path) const;

  Loop& loop_;
  HttpRequests& requests_;
  Url endpoint_;
  Account account_;
  std::string tenant_;
  std::vector<std::string> hosts_;            // One host for each server that answered.
  std::map<std::string, std::string> names_;  // Server names by server id.
  Time discovered_at_ = kLongAgo;
  SingleFlight<SharedReport> reports_;
  SingleFlight<bool> discovery_;
};

// Shares one Monitor for each namespace, endpoint and account. HttpRequests merges the equal requests of several
// namespaces. Get it with `services.get<Monitors>()`.
struct Monitors : SharedByKey<Monitor> {
  explicit Monitors(ServiceLocator& /*services*/) {}
};

}  // namespace spate::nats
