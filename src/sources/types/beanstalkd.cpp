// The `beanstalkd` trigger type, which scales on the number of jobs in a tube. It reuses the databases' connection
// pool, with the tube's name as the query.

#include <memory>

#include "base/text.h"
#include "net/socket/network.h"
#include "sources/beanstalkd/stats.h"
#include "sources/db/query_source.h"
#include "sources/queues/arrival_counter.h"
#include "sources/queues/wait_target.h"

namespace spate::sources {
namespace {

constexpr uint16_t kUsualPort = 11300;
// This word may follow the tube's name in a query. It is unambiguous, because a tube's name has no spaces.
constexpr std::string_view kWithDelayed = " delayed";

class TubeReader final : public db::Connection {
 public:
  explicit TubeReader(std::unique_ptr<Stream> stream) : stream_(std::move(stream)) {}

  Task<Result<double>> run(std::string query, db::Threads& /*threads*/) override {
    state_ = State::lost;
    stream_->send(fmt::format("stats-tube {}\r\n", query.substr(0, query.find(' '))));
    for (std::string received;;) {
      CO_TRY_VOID(co_await stream_->receive(received));
      const auto parsed = beanstalkd::TubeStats::parse(received);
      if (!parsed) {
        state_ = State::not_reusable;
        co_return fail(parsed.error());
      }
      if (const auto& stats = *parsed) {
        state_ = received.size() == stats->reply_size ? State::ready : State::not_reusable;
        queue_ = std::make_shared<const QueueState>(stats->queue());
        co_return stats->jobs(query.contains(kWithDelayed));
      }
    }
  }

  std::shared_ptr<const QueueState> take_queue() override { return std::move(queue_); }

 private:
  std::unique_ptr<Stream> stream_;
  std::shared_ptr<const QueueState> queue_;
};

Task<db::Opened> connect(Network& network, Address address, Duration deadline) {
  CO_TRY(auto stream, co_await with_timeout(deadline, network.connect(std::move(address))));
  co_return std::make_unique<TubeReader>(std::move(stream));
}

bool is_tube_name(std::string_view name) {
  constexpr size_t kLongest = 200;
  constexpr std::string_view kAllowed = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-+/;.$_()";
  return name.size() <= kLongest && !name.starts_with('-') && name.find_first_not_of(kAllowed) == std::string::npos;
}

class Beanstalkd final : public db::QuerySource {
 public:
  void declare(Params& params) override {
    params.add(server_, "server", "Server, as host:port.").required();
    params.add(tube_, "tube", "Tube to measure.").required();
    params.add(target_, "value", "Jobs per replica. Not needed under a formula.")
        .required(!params.in_formula())
        .above(0);
    params.add(activation_, "activationValue", "Active above this many jobs.").or_default("0");
    params.add(with_delayed_, "includeDelayed", "Count delayed jobs too.").or_default("false");
    params.add(timeout_, "timeout",
               "Time allowed for an answer. It has an effect only if it is longer than `KEDA_HTTP_DEFAULT_TIMEOUT`.");
  }

  void check(Params& params) override {
    if (const auto address = parse_address(server_, kUsualPort)) {
      address_ = *address;
    } else {
      params.error("server", address.error().message, "write it as in beanstalkd:11300");
    }
    if (!is_tube_name(tube_)) {
      params.error("tube", "cannot be a tube's name",
                   "use up to 200 letters, digits and -+/;.$_() that do not begin with a dash");
    }
  }

  Result<> start(const SourceContext& context) override {
    auto& network = context.services.get<Network>();
    const Duration deadline = std::max(timeout_.value_or(0s), network.settings().default_timeout);
    const auto dial = [&network, address = address_, deadline](db::Threads&) {
      return connect(network, address, deadline);
    };
    const std::string query = fmt::format("{}{}", tube_, with_delayed_ ? kWithDelayed : "");
    attach(context, {address_}, "beanstalkd " + address_.text(), dial, query, deadline);
    return {};
  }

  Task<Result<Reading>> read() override {
    CO_TRY(Reading reading, co_await QuerySource::read());
    if (!reading.queue || !reading.queue->arrivals) co_return reading;
    QueueState state = *reading.queue;
    state.arrivals = arrivals_.advance(state.arrivals.value_or(0));
    set_queue(reading, state);
    co_return reading;
  }

  std::string describe() const override { return address_.text() + " tube " + quote(tube_); }

 private:
  std::string metric() const override { return "beanstalkd-" + percent_encode(tube_); }

  std::string server_;
  Address address_;
  std::string tube_;
  bool with_delayed_ = false;
  std::optional<Duration> timeout_;
  ArrivalCounter arrivals_;
};

}  // namespace

void beanstalkd(SourceCatalog& catalog) {
  catalog.push_back(
      {.name = "beanstalkd",
       .summary = "The ready and reserved jobs of a tube. As in KEDA, a tube that does not exist has none, "
                  "since the server forgets an empty one. Triggers share up to 8 connections to a server.\n\n"
                  "In KEDA, `timeout` defaults to 30 ms and covers only connecting. Here it covers the answer "
                  "too, and is never shorter than the timeout of an HTTP request." +
                  wait_target_note("A delayed, buried or paused job arrives when it can be reserved."),
       .interval = 1s,
       .tested_on = "a real beanstalkd server",
       .make = [] { return std::make_unique<Beanstalkd>(); },
       .traits = {.queue = {{.arrivals = true, .in_flight = true}}}});
}

}  // namespace spate::sources
