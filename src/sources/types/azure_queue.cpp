// The `azure-queue` trigger, which scales on the number of messages in an Azure Storage queue.

#include <algorithm>

#include "base/text.h"
#include "sources/azure/storage_access.h"
#include "sources/http/source.h"
#include "sources/queues/wait_target.h"
#include "sources/values/xml.h"

namespace spate::sources {
namespace {

// Azure Storage shows at most this many visible messages in one peek.
constexpr int64_t kMostPeeked = 32;

Result<int64_t> count_peeked(const HttpResponse& reply) {
  TRY(const auto document, xml::parse(reply.body));
  const auto list = xml::find(document, {"QueueMessagesList"});
  if (!list) return fail(ErrorKind::malformed_reply, "the reply is not a list of messages");
  return std::ssize(xml::children(list, "QueueMessage"));
}

Result<int64_t> approximate_count(const HttpResponse& reply) {
  const auto count = parse_integer(reply.headers["x-ms-approximate-messages-count"]);
  if (!count || *count < 0)
    return fail(ErrorKind::malformed_reply, "the reply has no count in x-ms-approximate-messages-count");
  return *count;
}

class AzureQueue final : public HttpSource {
 public:
  void declare(Params& params) override {
    params.add(queue_, "queueName", "Queue to measure.").required().tenant_may_set();
    params.add(target_, "queueLength", "Messages per replica.").above(0).or_default("5");
    params.add(activation_, "activationQueueLength", "Active above this many messages.").or_default("0");
    params
        .add(strategy_, "queueLengthStrategy",
             "`visibleonly` leaves out messages being worked on, as long as fewer than 32 wait.")
        .one_of({"all", "visibleonly"})
        .or_default("all")
        .tenant_may_set();
    access_.declare(params);
  }

  void check(Params& params) override { access_.check(params); }

  Task<Result<Reading>> read() override {
    if (strategy_ == "visibleonly") {
      CO_TRY(const int64_t visible, co_await count_visible());
      if (visible < kMostPeeked) co_return co_await reading_of_visible(visible);
    }
    CO_TRY(const int64_t messages, co_await count_all());
    Reading reading = reading_of(messages);
    set_queue(reading, {.length = static_cast<double>(messages), .length_includes_taken = true});
    co_return reading;
  }

  std::string describe() const override { return fmt::format("{} queue {}", access_.describe(), quote(queue_)); }

  void refine(TriggerTraits& traits) const override {
    if (strategy_ != "visibleonly") return;
    traits.counts = TriggerTraits::Counts::waiting;
    traits.queue = {.in_flight = true};
  }

 private:
  Result<HttpCall> prepare(const SourceContext& context) override {
    has_wait_target_ = context.owner.has_wait_target();
    HttpCall call = access_.call(context.services);
    call.request.url.append_path(percent_encode(queue_));
    meter(call, access_.describe(), kCheapCallsPerMinute);
    return call;
  }

  Reading reading_of(int64_t messages) const {
    return simple_reading(metric_name("azure-queue-" + queue_), static_cast<double>(messages), target_, activation_);
  }

  Task<Reading> reading_of_visible(int64_t visible) {
    Reading reading = reading_of(visible);
    if (!has_wait_target_) co_return reading;
    if (const auto all = co_await count_all())
      set_queue(reading, {.length = static_cast<double>(visible), .in_flight = std::max<int64_t>(*all - visible, 0)});
    co_return reading;
  }

  Task<Result<int64_t>> count_visible() {
    HttpCall peek = prepared();
    peek.request.url.append_path("messages").add_query("numofmessages", std::to_string(kMostPeeked));
    peek.request.url.add_query("peekonly", "true");
    CO_TRY(const HttpResponse reply, co_await requests().fetch(std::move(peek)));
    co_return count_peeked(reply);
  }

  Task<Result<int64_t>> count_all() {
    HttpCall metadata = prepared();
    metadata.request.url.add_query("comp", "metadata");
    CO_TRY(const HttpResponse reply, co_await requests().fetch(std::move(metadata)));
    co_return approximate_count(reply);
  }

  std::string queue_;
  double target_ = 0;
  double activation_ = 0;
  std::string strategy_;
  bool has_wait_target_ = false;
  azure::StorageAccess access_{"queue"};
};

}  // namespace

void azure_queue(SourceCatalog& catalog) {
  catalog.push_back(
      {.name = "azure-queue",
       .summary = "The messages in an Azure Storage queue. Unlike KEDA, spate understands "
                  "`UseDevelopmentStorage=true`, and sends its own identity to a `Private` cloud only if "
                  "an administrator allows that host: see [cloud identity](../guides/cloud-identity.md)." +
                  wait_target_note("Delayed messages look like taken ones. With `visibleonly`, a second call counts "
                                   "those in flight, while fewer than 32 wait."),
       .interval = 5s,
       .tested_on = "Azurite, Microsoft's emulator; pod identity on a stand-in",
       .make = [] { return std::make_unique<AzureQueue>(); },
       .traits = {.unit = "message", .queue = kLengthOnly}});
}

}  // namespace spate::sources
