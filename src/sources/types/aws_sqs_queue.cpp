// The `aws-sqs-queue` trigger, which scales on the number of messages in an Amazon SQS queue.

#include <algorithm>

#include "base/text.h"
#include "sources/aws/client.h"
#include "sources/http/source.h"
#include "sources/queues/wait_target.h"

namespace spate::sources {
namespace {

constexpr const char* kVisible = "ApproximateNumberOfMessages";
constexpr const char* kInFlight = "ApproximateNumberOfMessagesNotVisible";

// As in KEDA, `queueURL` may also be just the queue's name.
std::optional<std::string> queue_name_in(const std::string& queue_url) {
  if (!queue_url.contains("://")) return queue_url;
  const auto url = parse_url(queue_url);
  if (!url || std::ranges::count(url->path, '/') != 2 || url->path.ends_with('/')) return std::nullopt;
  return percent_decode(url->path.substr(url->path.rfind('/') + 1));
}

// Reads are metered by AWS account, so that an account's queues share one budget even if each has its own role.
std::string account_in(const std::string& queue_url) {
  const auto segments = split(parse_url(queue_url).value_or(Url()).path, '/');
  return segments.empty() ? "" : segments.front();
}

class SqsQueue final : public HttpSource {
 public:
  void declare(Params& params) override {
    params.add(queue_url_, "queueURL", "The queue's URL, or its bare name. Its host is never contacted.")
        .from({kMetadata, kEnv})
        .required()
        .tenant_may_set();
    params.add(target_, "queueLength", "Messages per replica.").above(0).or_default("5");
    params.add(activation_, "activationQueueLength", "Active above this many messages.").or_default("0");
    params
        .add(counts_in_flight_, "scaleOnInFlight",
             "Also count messages received and not yet deleted. The `accurate` and `eager` strategies leave them out.")
        .or_default("true")
        .tenant_may_set();
    params.add(counts_delayed_, "scaleOnDelayed", "Also count delayed messages.").or_default("false").tenant_may_set();
    client_.declare(params);
  }

  void check(Params& params) override {
    client_.check(params);
    const auto name = queue_name_in(queue_url_);
    if (!name) {
      params.error("queueURL",
                   fmt::format("must end in /<account>/<queue>, got {}", params.shown("queueURL", queue_url_)),
                   "copy the URL that `aws sqs get-queue-url` prints");
    }
    name_ = name.value_or("");
  }

  std::string describe() const override {
    return fmt::format("{} queue {}", client_.describe(aws::kSqs), quote(name_));
  }

  void refine(TriggerTraits& traits) const override {
    if (!counts_in_flight_) traits.counts = TriggerTraits::Counts::waiting;
  }

 private:
  std::vector<std::string> attributes() const {
    std::vector<std::string> names{kVisible};
    if (counts_in_flight_) names.emplace_back(kInFlight);
    if (counts_delayed_) names.emplace_back("ApproximateNumberOfMessagesDelayed");
    return names;
  }

  Result<HttpCall> prepare(const SourceContext& context) override {
    TRY(HttpCall call, client_.call(context.services, aws::kSqs));
    meter(call, account_in(queue_url_), kCheapCallsPerMinute);
    call.request.headers.set("x-amzn-query-mode", "true");
    std::vector<std::string> asked = attributes();
    if (!counts_in_flight_) asked.emplace_back(kInFlight);
    const Json body = Json::object({{"QueueUrl", queue_url_}, {"AttributeNames", Json::strings(asked)}});
    return aws::json_action(std::move(call), "1.0", "AmazonSQS.GetQueueAttributes", body);
  }

  Result<Reading> interpret(const HttpResponse& reply) const override {
    const auto body = Json::parse(reply.body);
    if (!body)
      return fail(ErrorKind::malformed_reply, "the reply is not JSON; the server must speak SQS's JSON protocol");
    const auto count_of = [&body](std::string_view attribute) -> std::optional<double> {
      const auto count = parse_integer((*body)["Attributes"][attribute].text());
      return count && *count >= 0 ? count : std::nullopt;
    };
    double messages = 0;
    for (const auto& attribute : attributes()) {
      const auto count = count_of(attribute);
      if (!count) return fail(ErrorKind::malformed_reply, "the reply has no count in {}", attribute);
      messages += *count;
    }
    Reading reading = simple_reading(metric_name("aws-sqs-" + name_), messages, target_, activation_);
    if (counts_in_flight_) reading.metrics.front().taken = count_of(kInFlight).value_or(0);
    set_queue(reading, {.length = count_of(kVisible).value_or(0), .in_flight = count_of(kInFlight)});
    return reading;
  }

  std::string queue_url_;
  std::string name_;
  double target_ = 0;
  double activation_ = 0;
  bool counts_in_flight_ = true;
  bool counts_delayed_ = false;
  aws::Client client_;
};

}  // namespace

void aws_sqs_queue(SourceCatalog& catalog) {
  catalog.push_back(
      {.name = "aws-sqs-queue",
       .summary = "The messages in an Amazon SQS queue. It needs `sqs:GetQueueAttributes`. Unlike KEDA, "
                  "spate sends its own identity to another `awsEndpoint` than AWS's only if an "
                  "administrator allows that host: see [cloud identity](../guides/cloud-identity.md)." +
                  wait_target_note(
                      "The same whatever `scaleOnInFlight` and `scaleOnDelayed` say. Delayed messages do not wait."),
       .interval = 5s,
       .tested_on = "moto, an emulator; signatures are checked against botocore",
       .make = [] { return std::make_unique<SqsQueue>(); },
       .traits = {.unit = "message", .queue = {{.in_flight = true}}}});
}

}  // namespace spate::sources
