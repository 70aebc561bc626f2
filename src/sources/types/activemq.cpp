// The `activemq` and `artemis-queue` triggers, which scale on the length of a queue in ActiveMQ Classic or Artemis.

#include <algorithm>
#include <memory>

#include "base/text.h"
#include "sources/http/json.h"
#include "sources/http/params.h"
#include "sources/http/source.h"
#include "sources/http/status.h"
#include "sources/http/transport.h"
#include "sources/queues/arrival_counter.h"
#include "sources/queues/wait_target.h"

namespace spate::sources {
namespace {

std::string replace_each(std::string text, std::initializer_list<std::pair<std::string_view, std::string_view>> pairs) {
  for (const auto& [from, to] : pairs) text = replace_all(std::move(text), from, to);
  return text;
}

// Escapes a name for a Jolokia URL, whose escape character is `!`. KEDA leaves escaping to the user, so a slash may
// already be escaped.
std::string escape_for_jolokia(std::string name) {
  name = replace_each(std::move(name), {{"!/", "/"}, {"!", "!!"}, {"\"", "!\""}, {"/", "!/"}});
  return replace_all(percent_encode(name), "%2F", "/");
}

// A parameter whose value replaces a placeholder in the URL template.
struct JolokiaName {
  std::string_view parameter;
  std::string_view help;
  std::string_view placeholder;
};

// The JMX attributes of a queue.
struct Attributes {
  std::string_view length;  // Includes the messages that are in flight or scheduled.
  std::string_view in_flight;
  std::string_view added;
  std::string_view scheduled;  // Empty if scheduled messages are kept outside the queue.
};

// What differs between ActiveMQ Classic and Artemis: the names of their parameters, and the JMX names of their queues.
struct Dialect {
  std::string_view metric_prefix;
  std::string_view template_parameter;
  std::string_view default_template;
  std::string_view endpoint_placeholder;
  std::vector<JolokiaName> names;  // The queue's name comes first.
  std::string_view queue_property;
  std::string (*escape_for_jmx)(std::string name);
  std::string_view target_parameter;
  std::string_view activation_parameter;
  ParamPlaces credential_places;
  Attributes attributes;
};

const Dialect& classic() {
  static const Dialect dialect{
      .metric_prefix = "activemq-",
      .template_parameter = "restAPITemplate",
      .default_template =
          "http://{{.ManagementEndpoint}}/api/jolokia/read/org.apache.activemq:type=Broker,"
          "brokerName={{.BrokerName}},destinationType=Queue,destinationName={{.DestinationName}}/QueueSize",
      .endpoint_placeholder = "{{.ManagementEndpoint}}",
      .names = {{"destinationName", "Queue to measure.", "{{.DestinationName}}"},
                {"brokerName", "The broker's name.", "{{.BrokerName}}"}},
      .queue_property = "destinationName=",
      .escape_for_jmx =
          [](std::string name) {
            return replace_each(
                std::move(name),
                {{":", "_"}, {",", "_"}, {"'", "_"}, {"\"", "_"}, {"?", "&qe;"}, {"=", "&amp;"}, {"*", "&ast;"}});
          },
      .target_parameter = "targetQueueSize",
      .activation_parameter = "activationTargetQueueSize",
      .credential_places = {kAuth, kEnv, kMetadata},
      .attributes = {"QueueSize", "InFlightCount", "EnqueueCount"}};
  return dialect;
}

const Dialect& artemis() {
  static const Dialect dialect{.metric_prefix = "artemis-",
                               .template_parameter = "restApiTemplate",
                               .default_template =
                                   "http://<<managementEndpoint>>/console/jolokia/read/org.apache.activemq.artemis:"
                                   R"(broker="<<brokerName>>",component=addresses,address="<<brokerAddress>>",)"
                                   R"(subcomponent=queues,routing-type="anycast",queue="<<queueName>>"/MessageCount)",
                               .endpoint_placeholder = "<<managementEndpoint>>",
                               .names = {{"queueName", "Anycast queue to measure.", "<<queueName>>"},
                                         {"brokerAddress", "Address that the queue is bound to.", "<<brokerAddress>>"},
                                         {"brokerName", "The broker's name.", "<<brokerName>>"}},
                               .queue_property = "queue=",
                               .escape_for_jmx =
                                   [](std::string name) {
                                     return replace_each(std::move(name),
                                                         {{"\\", "\\\\"}, {"\"", "\\\""}, {"*", "\\*"}, {"?", "\\?"}});
                                   },
                               .target_parameter = "queueLength",
                               .activation_parameter = "activationQueueLength",
                               .credential_places = {kAuth, kMetadata, kEnv},
                               .attributes = {"MessageCount", "DeliveringCount", "MessagesAdded", "ScheduledCount"}};
  return dialect;
}

// Reads a queue's length through Jolokia, which is JMX over HTTP.
class JolokiaQueue final : public HttpSource {
 public:
  explicit JolokiaQueue(const Dialect& dialect) : dialect_(dialect), names_(dialect.names.size()) {}

  void declare(Params& params) override {
    params.add(endpoint_, "managementEndpoint", "The web console, as `host:port` or with `https://` before it.");
    for (size_t i = 0; i < names_.size(); ++i)
      params.add(names_[i], dialect_.names[i].parameter, dialect_.names[i].help).tenant_may_set();
    params.add(template_, dialect_.template_parameter, "Jolokia URL; the parameters above fill its placeholders.")
        .or_default(std::string(dialect_.default_template));
    params.add(target_, dialect_.target_parameter, "Messages per replica.").above(0).or_default("10");
    params.add(activation_, dialect_.activation_parameter, "Active above this many messages.").or_default("0");
    params.add(username_, "username", "User.").from(dialect_.credential_places).tenant_may_set();
    params.add(password_, "password", "Password.").from(dialect_.credential_places).tenant_may_set();
    params.add(origin_, "corsHeader", "The `Origin` header. Unset, it is `http://` followed by the endpoint.")
        .tenant_may_set();
    transport_.declare(params);
  }

  void check(Params& params) override {
    check_needs(params, "password", "username");
    check_headers(params, "corsHeader", {{"origin", origin_}});
    TlsParams::check(params);
    const bool has_template = params.given(dialect_.template_parameter);
    if (endpoint_.contains("://"))
      template_ = replace_all(template_, "http://" + std::string(dialect_.endpoint_placeholder), endpoint_);
    bool filled = fill(params, "managementEndpoint", dialect_.endpoint_placeholder, endpoint_);
    if (!template_.contains(dialect_.names.front().placeholder)) names_.front() = queue_in_template();
    for (size_t i = 0; i < names_.size(); ++i) {
      const JolokiaName& name = dialect_.names[i];
      filled &= fill(params, name.parameter, name.placeholder, escape_for_jolokia(dialect_.escape_for_jmx(names_[i])));
    }
    if (filled) check_http_url(params, has_template ? dialect_.template_parameter : "managementEndpoint", template_);
  }

  std::string describe() const override {
    return fmt::format("{} queue {}", parse_url(template_).value_or(Url()).authority(), quote(names_.front()));
  }

  // A template may name any attribute.
  void refine(TriggerTraits& traits) const override {
    if (!template_.contains(fmt::format("/{}", dialect_.attributes.length))) traits.queue.reset();
  }

  Task<Result<Reading>> read() override {
    const Loop& loop = co_await ThisLoop();
    if (!details_ || loop.now() < details_->paused_until) co_return co_await HttpSource::read();
    const auto reply = co_await requests().fetch(call_for_details());
    if (!reply && (reply.error().status == 0 || reply.error().kind == ErrorKind::unauthenticated))
      co_return fail(reply.error());
    if (reply) {
      auto detailed = interpret_details(*reply);
      if (detailed || failed_with(detailed, ErrorKind::not_found)) co_return detailed;
    }
    auto reading = co_await HttpSource::read();
    // Jolokia's access policy may allow the length alone.
    if (reading) details_->paused_until = loop.now() + details_->pause_after_refusal;
    co_return reading;
  }

 private:
  // Further attributes are read in the same request as the length.
  struct Details {
    Duration pause_after_refusal;
    ArrivalCounter arrivals;
    Time paused_until = kLongAgo;
  };

  // Replaces a placeholder in the template. Returns false, and reports an error, if the template needs a parameter that
  // is empty.
  bool fill(Params& params, std::string_view parameter, std::string_view placeholder, const std::string& text) {
    if (!template_.contains(placeholder)) return true;
    if (text.empty()) {
      params.error(parameter, "is required",
                   fmt::format("set it, or write the whole URL in {}", dialect_.template_parameter));
    }
    template_ = replace_all(template_, placeholder, text);
    return !text.empty();
  }

  // The queue's name in a template that has it written out.
  std::string queue_in_template() const {
    const std::string text = percent_decode(template_);
    const size_t at = text.rfind(dialect_.queue_property);
    if (at == std::string::npos) return "queue";
    const std::string rest = text.substr(at + dialect_.queue_property.size());
    return replace_all(rest.substr(0, rest.find_first_of(",/?")), "\"", "");
  }

  Result<HttpCall> prepare(const SourceContext& context) override {
    TRY(const Url url, parse_http_url(template_));
    if (url.path.ends_with(fmt::format("/{}", dialect_.attributes.length)))
      details_ = std::make_unique<Details>(context.owner.has_wait_target() ? 1min : 60min);
    Headers headers = basic_login(username_, password_);
    headers.set("origin", origin_.empty() ? "http://" + url.authority() : origin_);
    return transport_.call(url, std::move(headers));
  }

  Result<Reading> interpret(const HttpResponse& reply) const override {
    TRY(const Json body, body_of(reply));
    TRY(const double length, pick_number(body, "value"));
    return reading_of(length);
  }

  HttpCall call_for_details() const {
    const Attributes& names = dialect_.attributes;
    HttpCall call = prepared();
    for (const std::string_view name : {names.in_flight, names.added, names.scheduled}) {
      if (!name.empty()) call.request.url.path += fmt::format(",{}", name);
    }
    return call;
  }

  Result<Reading> interpret_details(const HttpResponse& reply) {
    const Attributes& names = dialect_.attributes;
    TRY(const Json body, body_of(reply));
    const auto value_of = [&body](std::string_view name) {
      return name.empty() ? Result<double>(0) : pick_number(body["value"], name);
    };
    TRY(const double length, value_of(names.length));
    TRY(const double in_flight, value_of(names.in_flight));
    TRY(const double added, value_of(names.added));
    TRY(const double scheduled, value_of(names.scheduled));
    Reading reading = reading_of(length);
    set_queue(reading, {.length = std::max(length - in_flight - scheduled, 0.0),
                        .in_flight = in_flight,
                        .arrivals = details_->arrivals.advance(added - scheduled)});
    return reading;
  }

  Reading reading_of(double length) const {
    return simple_reading(metric_name(std::string(dialect_.metric_prefix) + names_.front()), length, target_,
                          activation_);
  }

  // Jolokia answers with HTTP 200 even on failure, and reports the error in the body.
  static Result<Json> body_of(const HttpResponse& reply) {
    constexpr int kOk = 200;
    TRY(Json body, json_of(reply));
    const auto status = body["status"].integer();
    if (!status) return fail(ErrorKind::malformed_reply, "the reply is not Jolokia's");
    if (body["error_type"].text().ends_with("InstanceNotFoundException")) {
      return fail(ErrorKind::not_found, "no such queue on a broker of that name");
    }
    if (status != kOk) return fail("Jolokia answers {}: {}", *status, excerpt(body["error"].text()));
    return body;
  }

  const Dialect& dialect_;
  std::string endpoint_;
  std::vector<std::string> names_;
  std::string template_;  // After `check`, the URL.
  double target_ = 0;
  double activation_ = 0;
  std::string username_;
  Secret password_;
  std::string origin_;
  HttpTransport transport_;
  std::unique_ptr<Details> details_;  // Null unless the URL ends with the length's attribute.
};

constexpr std::string_view kDifferences =
    "\n\nUnlike KEDA: names are escaped for JMX and for the URL; a template's placeholders are filled from the other "
    "parameters; credentials are optional.";

}  // namespace

void activemq(SourceCatalog& catalog) {
  const std::string note = wait_target_note(
      "Prefetched messages are in flight. A template that reads another attribute than the default one is no queue.");
  constexpr TriggerTraits kTraits{.queue = {{.arrivals = true, .in_flight = true}}};
  catalog.push_back({.name = "activemq",
                     .summary = "Messages in a queue of ActiveMQ Classic. A queue that does not exist is a failure." +
                                std::string(kDifferences) + note,
                     .interval = 1s,
                     .tested_on = "real ActiveMQ and Jolokia, served without the web console",
                     .make = [] { return std::make_unique<JolokiaQueue>(classic()); },
                     .traits = kTraits});
  catalog.push_back({.name = "artemis-queue",
                     .summary = "Messages in a queue of ActiveMQ Artemis. Without `activationQueueLength`, one message "
                                "makes it active, where KEDA waits for more than 10." +
                                std::string(kDifferences) + note,
                     .interval = 1s,
                     .tested_on = "a stand-in for the queue's MBean, behind Jolokia itself",
                     .make = [] { return std::make_unique<JolokiaQueue>(artemis()); },
                     .traits = kTraits});
}

}  // namespace spate::sources
