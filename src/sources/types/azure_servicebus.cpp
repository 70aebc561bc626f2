// The `azure-servicebus` trigger, which scales on the active messages in Azure Service Bus queues or subscriptions.

#include <re2/re2.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "sources/azure/cloud.h"
#include "sources/azure/service_bus_atom.h"
#include "sources/azure/service_bus_identity.h"
#include "sources/azure/signatures.h"
#include "sources/azure/workload_identity.h"
#include "sources/http/source.h"
#include "sources/queues/wait_target.h"

namespace spate::sources {
namespace {

// These limits allow twice the 10,000 queues that a namespace may have.
constexpr int kMostPages = 200;
constexpr int kPageSize = 100;

// Counts are kept by name, because an entity appears on two pages if another is created between the two requests.
using Counts = std::map<std::string, int64_t>;

double combine(const Counts& counts, std::string_view operation) {
  double sum = 0;
  double most = 0;
  for (const auto& [name, count] : counts) {
    sum += static_cast<double>(count);
    most = std::max(most, static_cast<double>(count));
  }
  if (operation == "avg" && !counts.empty()) return std::floor(sum / static_cast<double>(counts.size()));
  return operation == "max" ? most : sum;
}

// A slash in an entity's name is a slash in its path.
std::string as_path(std::string_view name) { return replace_all(percent_encode(name), "%2F", "/"); }

class ServiceBus final : public HttpSource {
 public:
  void declare(Params& params) override {
    params.add(queue_, "queueName", "Queue to measure.").tenant_may_set();
    params.add(topic_, "topicName", "Topic of the subscription to measure, in place of a queue.").tenant_may_set();
    params.add(subscription_, "subscriptionName", "Subscription to measure.").tenant_may_set();
    params.add(target_, "messageCount", "Active messages per replica.").above(0).or_default("5");
    params.add(activation_, "activationMessageCount", "Active above this many messages.").or_default("0");
    params.add(uses_regex_, "useRegex", "The queue's or subscription's name is an RE2 pattern for whole names.")
        .or_default("false")
        .tenant_may_set();
    params.add(operation_, "operation", "With `useRegex`, how the counts are combined; `avg` rounds down.")
        .one_of({"sum", "max", "avg"})
        .or_default("sum")
        .tenant_may_set();
    params.add(connection_, "connection", "Connection string, whose key has Manage rights.").from({kAuth, kEnv});
    host_.declare(params, "With pod identity: the Service Bus namespace.");
  }

  void check(Params& params) override {
    check_entity(params);
    if (uses_regex_) compile_pattern(params);
    if (azure::uses_workload_identity(params)) {
      identity_ = params.inputs().identity;
      host_.check(params);
      namespace_.endpoint = host_.url().value_or(Url());
    } else if (params.given("connection")) {
      const auto parsed = azure::parse_service_bus_connection(connection_);
      if (!parsed) params.error("connection", parsed.error().message, "copy it from a shared access policy");
      namespace_ = parsed.value_or(azure::ServiceBusNamespace());
    }
  }

  Task<Result<Reading>> read() override {
    CO_TRY(const Counts counts, co_await (uses_regex_ ? count_matches() : count_one()));
    Reading reading = simple_reading(metric_name("azure-servicebus-" + metric_suffix()), combine(counts, operation_),
                                     target_, activation_);
    // A message stays active while a receiver has it locked.
    set_queue(reading, {.length = combine(counts, "sum"), .length_includes_taken = true});
    co_return reading;
  }

  std::string describe() const override {
    const std::string kind = topic_.empty() ? "queue" : fmt::format("topic {} subscription", quote(topic_));
    return fmt::format("{} {}{} {}", namespace_.endpoint.authority(), kind, uses_regex_ ? "s matching" : "",
                       quote(name()));
  }
  std::optional<Duration> interval() const override {
    return uses_regex_ ? std::optional<Duration>(15s) : std::nullopt;
  }

 private:
  const std::string& name() const { return topic_.empty() ? queue_ : subscription_; }

  void check_entity(Params& params) const {
    const std::string fix = "set either queueName, or topicName and subscriptionName";
    if (queue_.empty() && topic_.empty()) {
      params.error("queueName", "is required without topicName", fix);
    } else if (!queue_.empty() && (!topic_.empty() || !subscription_.empty())) {
      params.error(topic_.empty() ? "subscriptionName" : "topicName", "cannot be used with queueName", fix);
    } else if (name().empty()) {
      params.error("subscriptionName", "is required with topicName", fix);
    }
  }

  void compile_pattern(Params& params) {
    pattern_ = std::make_unique<RE2>(name(), RE2::Quiet);
    if (pattern_->ok()) return;
    params.error(topic_.empty() ? "queueName" : "subscriptionName",
                 fmt::format("is not a regular expression: {}", printable(pattern_->error())),
                 "write it in RE2's syntax, as in orders-.*");
  }

  Result<HttpCall> prepare(const SourceContext& context) override {
    ServiceLocator& services = context.services;
    HttpCall call{{.url = namespace_.endpoint}};
    call.request.url.append_path(path()).add_query("api-version", "2021-05");
    call.signer = identity_ ? azure::service_bus_signer(services, *identity_, namespace_.endpoint, host_.hosts())
                            : azure::sas_signer(services.loop(), namespace_);
    // Each call takes 10 of the 1,000 credits a second that a Standard namespace shares with the user's application.
    meter(call, "", kCheapCallsPerMinute);
    return call;
  }

  std::string path() const {
    if (topic_.empty()) return uses_regex_ ? "$Resources/Queues" : as_path(queue_);
    return as_path(topic_) + "/Subscriptions" + (uses_regex_ ? "" : "/" + percent_encode(subscription_));
  }

  std::string metric_suffix() const {
    if (uses_regex_) return topic_.empty() ? "queue-regex" : "topic-regex";
    return topic_.empty() ? queue_ : topic_;
  }

  Task<Result<Counts>> count_one() {
    CO_TRY(const HttpResponse reply, co_await requests().fetch(prepared()));
    CO_TRY(const azure::BusEntity entity, azure::parse_bus_entity(reply.body));
    CO_TRY(const int64_t count, entity.active_messages);
    co_return Counts{{entity.name, count}};
  }

  Task<Result<Counts>> count_matches() {
    Counts counts;
    size_t seen = 0;
    for (int pages = 0; pages < kMostPages; ++pages) {
      HttpCall call = prepared();
      call.request.url.query += fmt::format("&$top={}&$skip={}", kPageSize, seen);
      CO_TRY(const HttpResponse reply, co_await requests().fetch(std::move(call)));
      CO_TRY(const auto page, azure::parse_bus_entities(reply.body));
      if (page.empty()) co_return counts;
      seen += page.size();
      if (seen > size_t{kMostPages} * kPageSize) break;
      for (const auto& entity : page) {
        if (!RE2::FullMatch(entity.name, *pattern_)) continue;
        CO_TRY(counts[entity.name], entity.active_messages);
      }
    }
    co_return fail(ErrorKind::too_large, "the list does not end within {} pages of {}", kMostPages, kPageSize);
  }

  std::string queue_;
  std::string topic_;
  std::string subscription_;
  double target_ = 0;
  double activation_ = 0;
  bool uses_regex_ = false;
  std::unique_ptr<RE2> pattern_;
  std::string operation_;
  Secret connection_;
  azure::NamedHost host_{"namespace", &azure::Cloud::service_bus_domain};
  azure::ServiceBusNamespace namespace_;
  std::optional<PodIdentity> identity_;
};

}  // namespace

void azure_servicebus(SourceCatalog& catalog) {
  catalog.push_back(
      {.name = "azure-servicebus",
       .summary = "The active messages in an Azure Service Bus queue or subscription; scheduled and "
                  "dead-lettered ones do not count. With `useRegex` it lists up to 20,000 of them, every "
                  "15 s by default. Unlike KEDA, spate sends its own identity to a `Private` cloud only "
                  "if an administrator allows that host, and likewise if the identity's role does not cover "
                  "the whole namespace: see [cloud identity](../guides/cloud-identity.md)." +
                  wait_target_note("The matches of `useRegex` are added up, whatever `operation` says."),
       .interval = 5s,
       .tested_on = "a stand-in that checks signatures, and that Microsoft's admin client also reads",
       .make = [] { return std::make_unique<ServiceBus>(); },
       .traits = {.unit = "message", .queue = kLengthOnly}});
}

}  // namespace spate::sources
