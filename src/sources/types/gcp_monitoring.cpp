// The `gcp-pubsub`, `gcp-stackdriver` and `gcp-cloudtasks` triggers, which scale on metrics in Google Cloud Monitoring.
// Each only builds its query; MonitoringSource sends it and reads the reply.

#include <re2/re2.h>

#include <algorithm>
#include <cctype>

#include "base/text.h"
#include "sources/gcp/access.h"
#include "sources/http/json.h"
#include "sources/http/paging.h"
#include "sources/http/params.h"
#include "sources/http/source.h"
#include "sources/http/status.h"
#include "sources/queues/wait_target.h"

namespace spate::sources {
namespace {

constexpr const char* kValueIfNullHelp = "The value when there is no data point. Unset, no data point is a failure.";

std::string to_upper(std::string text) {
  std::ranges::transform(text, text.begin(), [](unsigned char c) { return std::toupper(c); });
  return text;
}

std::string snake_case(std::string text) {
  static const LazyRE2 kWordStart = {"(.)([A-Z][a-z]+)"};
  static const LazyRE2 kCapital = {"([a-z0-9])([A-Z])"};
  for (const auto* boundary : {&kWordStart, &kCapital}) RE2::GlobalReplace(&text, **boundary, R"(\1_\2)");
  return to_lower(text);
}

// Google samples a queue every minute, and may take two more to show the point.
constexpr Duration kUsualDelay = 3min;

constexpr int kPageLimit = 10;
// Only the first point is needed. The API's default page of 100,000 points would exceed the size limit of a reply.
constexpr const char* kPointsInAPage = "1000";

// timeSeries.list and timeSeries.query have different names for the same fields. This returns whichever is present.
JsonView either(JsonView listed, JsonView queried) { return listed.is_null() ? queried : listed; }

// The base class of the triggers that read Google Cloud Monitoring. Their value is the newest point of the first time
// series that a filter or a query finds.
class MonitoringSource : public HttpSource {
 protected:
  struct Point {
    double value = 0;
    std::optional<WallTime> sampled_at;
    std::string gap;  // Why the value may be too low. Empty if nothing is missing.
  };
  using Found = Result<std::optional<Point>>;  // Empty if there is no series.

  // Calls timeSeries.list over the last `minutes`, or over 2 minutes if that is not above 0. The query of `options`
  // holds further parameters.
  Task<Found> list(const std::string& filter, int64_t minutes, Url options = {}) {
    const WallTime end = services_->loop().wall();
    HttpCall call = prepared();
    Url& url = call.request.url.append_path(project_ + "/timeSeries");
    url.query = std::move(options.query);
    url.add_query("filter", fmt::format(R"({} AND resource.labels.project_id="{}")", filter, project_));
    url.add_query("interval.startTime", format_rfc3339(end - std::chrono::minutes(minutes > 0 ? minutes : 2)));
    url.add_query("interval.endTime", format_rfc3339(end)).add_query("pageSize", kPointsInAPage);
    return first_point(std::move(call), next_by_query);
  }

  // Calls timeSeries.query with a query in MQL.
  Task<Found> query(const std::string& text) {
    HttpCall call = prepared();
    call.request.url.append_path(project_ + "/timeSeries:query");
    post_json(call, Json::object({{"query", text}, {"pageSize", 1}}));
    return first_point(std::move(call), next_by_member);
  }

  static std::string server() { return gcp::endpoint_of(gcp::kMonitoring).value_or(Url()).authority(); }

  Task<Result<std::string>> own_project() { return access_.project(*services_); }

  Result<Reading> reading_of(const std::string& name, const Found& found) const {
    TRY(const auto point, found);
    if (!point && !value_if_null_) return fail("no time series matches, or it has no recent point");
    Reading reading = simple_reading(metric_name(name), point ? point->value : *value_if_null_, target_, activation_);
    const Duration age = point && point->sampled_at ? services_->loop().wall() - *point->sampled_at : Duration();
    set_queue(reading, {.length = reading.metrics.front().value,
                        .length_includes_taken = true,
                        .staleness = std::max(age, kUsualDelay)});
    if (!point) return reading;
    reading.metrics.front().sampled_at = point->sampled_at;
    reading.mark_partial(point->gap);
    return reading;
  }

  static void declare_minutes(Params& params, int64_t& minutes) {
    constexpr double kRetentionMinutes = 2 * 366 * 1440;
    params.add(minutes, "filterDuration", "Minutes to look back for the newest point.")
        .at_most(kRetentionMinutes)
        .or_default("2")
        .tenant_may_set();
  }

  void check_project(Params& params, std::string_view name) const {
    // A manifest may be checked before its `${…}` placeholders are filled in. Another check warns of those.
    if (gcp::is_project(project_) || project_.starts_with("${")) return;
    params.error(name, fmt::format("must name a project by its ID, got {}", params.shown(name, project_)),
                 "give the ID that `gcloud projects list` prints");
  }

  // Each trigger type declares these parameters under its own names.
  std::string project_;
  double target_ = 0;
  double activation_ = 0;
  std::optional<double> value_if_null_;
  gcp::Access access_;

 private:
  Result<HttpCall> prepare(const SourceContext& context) final {
    if (!project_.empty() && !gcp::is_project(project_))
      return fail("the project's ID is a placeholder that was not filled in");
    services_ = &context.services;
    TRY(Url url, gcp::endpoint_of(gcp::kMonitoring));
    HttpCall call{.request = {.url = url.append_path("v3/projects"), .timeout = query_timeout(context.services)},
                  .signer = access_.signer(context.services, gcp::kMonitoring),
                  .quota = "time series queries"};
    meter(call, project_, kCostlyCallsPerMinute);
    return call;
  }

  // Asks for one page after another until one has a point.
  Task<Found> first_point(HttpCall first, decltype(next_by_query)* next_by) {
    std::optional<Point> found;
    std::string gap;
    const PageReader take = [&](const HttpCall& asked, const HttpResponse& reply) -> NextPage {
      TRY(const Json page, json_of(reply));
      if (!page.is_object()) return fail(ErrorKind::malformed_reply, "the reply is not Cloud Monitoring's");
      if (const JsonView region = page["unreachable"].at(0); !region.is_null())
        gap = fmt::format("Cloud Monitoring cannot reach the region {}", quote(region.text()));
      if (const JsonView error = either(page["executionErrors"], page["partialErrors"]).at(0); !error.is_null())
        return fail("the query failed in part: {}", excerpt(error["message"].text()));
      const JsonView point =
          either(page["timeSeries"].at(0)["points"], page["timeSeriesData"].at(0)["pointData"]).at(0);
      if (point.is_null()) return next_by(asked, "pageToken", page["nextPageToken"].text());
      const JsonView typed = either(point["value"], point["values"].at(0));
      const JsonView number = either(typed["doubleValue"], typed["int64Value"]);
      const auto value = number.is_string() ? parse_number(number.text()) : number.number();
      if (!value) return fail("the newest point is not a finite number; a distribution needs an aggregation");
      found = {*value, parse_rfc3339(either(point["interval"], point["timeInterval"])["endTime"].text()), gap};
      return std::nullopt;
    };
    CO_TRY_VOID(co_await read_pages(requests(), std::move(first), take, kPageLimit));
    if (!found && !gap.empty()) co_return fail("{}", gap);
    co_return found;
  }

  ServiceLocator* services_ = nullptr;
};

class PubSub final : public MonitoringSource {
 public:
  void declare(Params& params) override {
    params.add(subscription_, "subscriptionName", "Subscription, bare or as `projects/…/subscriptions/…`.")
        .from({kMetadata, kEnv})
        .tenant_may_set();
    params.add(topic_, "topicName", "Topic, in place of a subscription.").from({kMetadata, kEnv}).tenant_may_set();
    params.add(mode_, "mode", "The metric to read, in camel case, such as `OldestUnackedMessageAge`.")
        .or_default("SubscriptionSize")
        .tenant_may_set();
    params.add(target_, "value", "Value per replica.").above(0).or_default("10");
    params.add(activation_, "activationValue", "Active above this value.").or_default("0");
    params
        .add(aggregation_, "aggregation",
             "For a distribution: `mean`, `median`, `variance`, `stddev`, `sum`, `count` or `percentileN`, over "
             "3 minutes.")
        .tenant_may_set();
    params.add(horizon_, "timeHorizon", "How far to look back: 2 minutes if unset, or 5 with `aggregation`.");
    params.add(value_if_null_, "valueIfNull", kValueIfNullHelp);
    params.refuse("subscriptionSize", "rename it to value");
    access_.declare(params);
  }

  // These parameters are pasted into an MQL query, so each is limited to the characters that Google allows in it.
  void check(Params& params) override {
    static const LazyRE2 kMode = {R"([\w/]+)"};
    static const LazyRE2 kAggregation = {R"(|mean|median|variance|stddev|sum|count|percentile(100|\d\d?))"};
    access_.check(params);
    if (!RE2::FullMatch(mode_, *kMode))
      params.error("mode", "is not a metric's name", "use SubscriptionSize, for example");
    if (!RE2::FullMatch(aggregation_, *kAggregation)) {
      params.error("aggregation", fmt::format("{} is not known", quote(aggregation_)),
                   "use mean, median, variance, stddev, sum, count, or percentile0 to percentile100");
    }
    if (!subscription_.empty() && !topic_.empty()) {
      params.error("topicName", "cannot be used with subscriptionName", "remove one of the two");
    } else if (params.missing("subscriptionName") && params.missing("topicName")) {
      params.error("subscriptionName", "is required without topicName", "set one of the two");
    } else if (!given_name().empty()) {
      check_name(params, kind() + "Name");
    }
  }

  std::string describe() const override { return fmt::format("{} {} {}", server(), kind(), quote(given_name())); }

  void refine(TriggerTraits& traits) const override {
    const bool is_backlog = mode_ == "SubscriptionSize" || snake_case(mode_) == "num_undelivered_messages";
    if (!is_backlog || !topic_.empty() || !aggregation_.empty()) traits.queue.reset();
  }

 private:
  std::string kind() const { return topic_.empty() ? "subscription" : "topic"; }
  const std::string& given_name() const { return topic_.empty() ? subscription_ : topic_; }

  void check_name(Params& params, const std::string& parameter) {
    static const LazyRE2 kName = {R"((?:projects/([^/]+)/(?:subscriptions|topics)/)?([A-Za-z][\w.~+%-]{2,254}))"};
    if (!RE2::FullMatch(given_name(), *kName, &project_, &name_)) {
      params.error(parameter, fmt::format("is not a Pub/Sub name, got {}", params.shown(parameter, given_name())),
                   fmt::format("give its ID, or projects/PROJECT/{}s/ID", kind()));
    } else if (!project_.empty()) {
      check_project(params, parameter);
    }
  }

  std::string mql() const {
    const Duration default_horizon = aggregation_.empty() ? 2min : 5min;
    const auto horizon = std::chrono::ceil<std::chrono::seconds>(horizon_ > 0s ? horizon_ : default_horizon);
    std::string text = fmt::format(
        "fetch pubsub_{0} | metric 'pubsub.googleapis.com/{0}/{1}' | "
        "filter (resource.project_id == '{2}' && resource.{0}_id == '{3}') | within {4}s",
        kind(), mode_ == "SubscriptionSize" ? "num_undelivered_messages" : snake_case(mode_), project_, name_,
        horizon.count());
    if (aggregation_.empty()) return text;
    text += " | align delta(3m) | every 3m | group_by [], ";
    constexpr std::string_view kPercentile = "percentile";
    if (!aggregation_.starts_with(kPercentile)) return text + aggregation_ + "(value)";
    return text + fmt::format("percentile(value, {})", *parse_integer(aggregation_.substr(kPercentile.size())));
  }

  Task<Result<Reading>> read() override {
    if (project_.empty()) {
      CO_TRY(project_, co_await own_project());
    }
    co_return reading_of("gcp-ps-" + given_name(), co_await query(mql()));
  }

  std::string subscription_;
  std::string topic_;
  std::string mode_;
  std::string aggregation_;
  Duration horizon_{};
  std::string name_;
};

class Stackdriver final : public MonitoringSource {
 public:
  void declare(Params& params) override {
    params.add(project_, "projectId", "The metric's project.").required().tenant_may_set();
    params.add(filter_, "filter", "Monitoring filter that selects one metric type.").required().tenant_may_set();
    params.add(target_, "targetValue", "Value per replica.").above(0).or_default("5");
    params.add(activation_, "activationTargetValue", "Active above this value.").or_default("0");
    params.add(value_if_null_, "valueIfNull", kValueIfNullHelp);
    declare_minutes(params, minutes_);
    params.add(period_, "alignmentPeriodSeconds", "If set, align each series to periods this long; at least 60.")
        .tenant_may_set();
    const std::vector<std::string> reducers{"none",          "mean",          "min",           "max",
                                            "sum",           "stddev",        "count",         "count_true",
                                            "count_false",   "fraction_true", "percentile_99", "percentile_95",
                                            "percentile_50", "percentile_05"};
    std::vector<std::string> aligners = reducers;
    aligners.insert(aligners.end(), {"delta", "rate", "interpolate", "next_older", "percent_change"});
    params.add(aligner_, "alignmentAligner", "How to align a series.")
        .one_of(aligners)
        .or_default("none")
        .tenant_may_set();
    params.add(reducer_, "alignmentReducer", "How to combine the aligned series.")
        .one_of(reducers)
        .or_default("none")
        .tenant_may_set();
    access_.declare(params);
  }

  void check(Params& params) override {
    access_.check(params);
    check_project(params, "projectId");
    if (period_ != 0 && period_ < 60) params.error("alignmentPeriodSeconds", "must be at least 60", "set it to 60");
    if (period_ == 0 && (aligner_ != "none" || reducer_ != "none")) {
      params.warning(aligner_ != "none" ? "alignmentAligner" : "alignmentReducer",
                     "has no effect without alignmentPeriodSeconds", "set that to 60 or more");
    }
  }

  std::string describe() const override {
    return fmt::format("{} project {} filter {}", server(), project_, quote(filter_));
  }

 private:
  Task<Result<Reading>> read() override {
    Url options;
    if (period_ != 0) {
      options.add_query("aggregation.alignmentPeriod", fmt::format("{}s", period_));
      options.add_query("aggregation.perSeriesAligner", "ALIGN_" + to_upper(aligner_));
      options.add_query("aggregation.crossSeriesReducer", "REDUCE_" + to_upper(reducer_));
    }
    co_return reading_of("gcp-stackdriver-" + project_, co_await list(filter_, minutes_, options));
  }

  std::string filter_;
  int64_t minutes_ = 0;
  int64_t period_ = 0;
  std::string aligner_;
  std::string reducer_;
};

class CloudTasks final : public MonitoringSource {
 public:
  void declare(Params& params) override {
    params.add(project_, "projectID", "The queue's project.").required().tenant_may_set();
    params.add(queue_, "queueName", "The queue's ID.").required().tenant_may_set();
    params.add(target_, "value", "Tasks per replica.").above(0).or_default("100");
    params.add(activation_, "activationValue", "Active above this many tasks.").or_default("0");
    declare_minutes(params, minutes_);
    access_.declare(params);
  }

  void check(Params& params) override {
    access_.check(params);
    check_project(params, "projectID");
  }

  std::string describe() const override {
    return fmt::format("{} project {} queue {}", server(), project_, quote(queue_));
  }

 private:
  Task<Result<Reading>> read() override {
    const std::string filter =
        R"(metric.type="cloudtasks.googleapis.com/queue/depth" AND resource.labels.queue_id=)" + Json(queue_).dump();
    co_return reading_of("gcp-ct-" + queue_, co_await list(filter, minutes_));
  }

  std::string queue_;
  int64_t minutes_ = 0;
};

// `queue_note` is empty for a type that is no queue.
template <class Type>
SourceType type_of(const std::string& name, const std::string& what, std::string_view queue_note = {}) {
  return {.name = name,
          .summary = what +
                     " It is read from Cloud Monitoring, whose data is a minute or more old, and needs "
                     "`roles/monitoring.viewer`. Unlike KEDA, spate uses the REST API, and a query that failed "
                     "in part is a failure. While a region is unreachable, a value scales out but never in." +
                     (queue_note.empty() ? "" : wait_target_note(queue_note)),
          .interval = 30s,
          .tested_on = "a stand-in that checks the request, as there is no emulator",
          .make = [] { return std::make_unique<Type>(); },
          .traits = {.queue = queue_note.empty() ? std::nullopt : std::optional(kLengthOnly)}};
}

}  // namespace

void gcp_monitoring(SourceCatalog& catalog) {
  catalog.push_back(
      type_of<CloudTasks>("gcp-cloudtasks", "The tasks in a Google Cloud Tasks queue.",
                          "The length is up to 3 min old, and includes tasks that are scheduled for later."));
  catalog.push_back(type_of<PubSub>(
      "gcp-pubsub", "A metric of a Google Pub/Sub subscription or topic; by default, the undelivered messages.",
      "The length is up to 3 min old. Only a subscription's undelivered messages are a queue."));
  catalog.push_back(
      type_of<Stackdriver>("gcp-stackdriver", "The newest point of the first series that a filter finds."));
}

}  // namespace spate::sources
