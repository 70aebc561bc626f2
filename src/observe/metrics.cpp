// Generates the body of /metrics, with KEDA's metrics and spate's own, a batch of objects at a time.

#include "observe/metrics.h"

#include <algorithm>
#include <array>
#include <functional>

#include "base/text.h"
#include "engine/ports/counters.h"
#include "engine/scaled_object/status.h"
#include "engine/shadow/comparison.h"
#include "engine/telemetry/decision_recorder.h"
#include "engine/telemetry/object_registry.h"
#include "engine/triggers/trigger_set.h"
#include "observe/exposition.h"
#include "observe/usage_views.h"
#include "observe/wait_explanation.h"

namespace spate {
namespace {

constexpr size_t kBatchSize = 100;

// The trigger types whose `scaler` label in KEDA is not simply the type in camel case.
constexpr auto kIrregularScalers = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"activemq", "activeMQ"},
    {"arangodb", "arangoDB"},
    {"artemis-queue", "artemis"},
    {"aws-dynamodb", "awsDynamoDB"},
    {"aws-dynamodb-streams", "awsDynamoDBStreams"},
    {"azure-eventhub", "azureEventHub"},
    {"azure-servicebus", "azureServiceBus"},
    {"beanstalkd", "Beanstalkd"},
    {"couchdb", "couchDB"},
    {"cpu", "cpuMemory"},
    {"gcp-cloudtasks", "gcpCloudTasks"},
    {"gcp-pubsub", "pubsub"},
    {"gcp-stackdriver", "stackdriver"},
    {"gcp-storage", "gcs"},
    {"influxdb", "influxDB"},
    {"memory", "cpuMemory"},
    {"metrics-api", "metricsAPI"},
    {"mongodb", "mongoDB"},
    {"mysql", "mySQL"},
    {"nats-jetstream", "natsJetStream"},
    {"new-relic", "newrelic"},
    {"postgresql", "postgreSQL"},
    {"rabbitmq", "rabbitMQ"},
    {"redis-cluster", "redis"},
    {"redis-cluster-streams", "redisStreams"},
    {"redis-sentinel", "redis"},
    {"redis-sentinel-streams", "redisStreams"},
    {"solace-event-queue", "Solace"},
    {"splunk", "Splunk"},
});

std::string status_label(int status) { return status == TriggerCounters::kNoReply ? "error" : std::to_string(status); }
double as_number(bool yes) { return yes ? 1 : 0; }

// Writes one object's samples. Each public function writes those of one family in kFamilies.
class ObjectWriter {
 public:
  ObjectWriter(const Snapshot& snapshot, const Counters& counters, MetricsText& out)
      : snapshot_(snapshot), meta_(snapshot.meta), counters_(counters), out_(out) {}

  void active() const {
    each_metric([](auto&, const Sample& sample, auto*) { return as_number(sample.reading && sample.reading->active); });
  }
  void value() const {
    each_metric([](auto&, auto&, const Metric* metric) { return metric != nullptr ? Value(metric->value) : Value(); });
  }
  void read_latency() const {
    each_metric([](const TriggerRunner& runner, const Sample& sample, auto*) {
      return sample.reading ? Value(to_seconds(sample.taken_at - runner.asked_at())) : Value();
    });
  }
  void read_errors() const {
    each_metric([](const TriggerRunner& runner, auto&, auto*) { return static_cast<double>(runner.failures()); });
  }

  void requests() const {
    each_counted_trigger([&](const TriggerCounters& counted, const TriggerSpec& spec, const std::string& metric) {
      for (const auto& [status, count] : counted.replies) {
        out_.add({{"namespace", meta_.ns},
                  {"scaled_resource", meta_.name},
                  {"scaler", spec.type},
                  {"trigger_name", spec.name},
                  {"metric_name", metric},
                  {"status_code", status_label(status)}},
                 static_cast<double>(count));
      }
    });
  }
  void empty_results() const {
    each_counted_trigger([&](const TriggerCounters& counted, const TriggerSpec& spec, const std::string& metric) {
      if (counted.empty_results == 0) return;
      out_.add({{"namespace", meta_.ns},
                {"scaledResource", meta_.name},
                {"triggerName", spec.name},
                {"metricName", metric},
                {"resourceType", meta_.kind},
                {"ignoreNullValues", counted.ignores_empty_results ? "true" : "false"}},
               static_cast<double>(counted.empty_results));
    });
  }

  void paused() const {
    if (snapshot_.object == nullptr) return;
    add_by_name("scaledObject", as_number(paused_condition(snapshot_.object->annotations).status == "True"));
  }
  void object_errors() const {
    if (snapshot_.object != nullptr) add_by_name("scaledObject", snapshot_.recorder.errors());
  }
  void job_errors() const {
    if (snapshot_.job != nullptr) add_by_name("scaledJob", snapshot_.recorder.errors());
  }
  void loop_latency() const {
    if (snapshot_.triggers == nullptr) return;
    Duration latest{};
    for (size_t i = 0; i < snapshot_.samples().size(); ++i)
      latest = std::max(latest, snapshot_.triggers->runner(i).lateness());
    out_.add({{"namespace", meta_.ns}, {"type", type()}, {"resource", meta_.name}}, to_seconds(latest));
  }

  void current() const { add_count(snapshot_.replicas); }
  void ready() const { add_count(snapshot_.replicas ? std::optional(snapshot_.ready) : std::nullopt); }
  void desired() const {
    if (snapshot_.decision != nullptr) add_count(snapshot_.decision->replicas);
  }
  void wanted() const {
    if (snapshot_.decision != nullptr) add_count(snapshot_.decision->wanted);
  }
  void state() const {
    const std::string_view name = name_of(snapshot_.state);
    out_.add({{"namespace", meta_.ns},
              {"scaledObject", meta_.name},
              {"type", type()},
              {"state", name},
              {"sizing", name_of(snapshot_.sizing)}},
             1);
  }

  // A queue that has had no item yet gives 0, so that Prometheus sees the first items as a rise.
  void items() const {
    const UsageMeter* meter = snapshot_.recorder.usage();
    if (basis() || has_queue(snapshot_)) add_value(meter != nullptr ? meter->arrivals() : 0);
  }
  void items_basis() const {
    if (const auto found = basis())
      out_.add({{"namespace", meta_.ns}, {"scaledObject", meta_.name}, {"type", type()}, {"basis", name_of(*found)}},
               1);
  }
  void usual_item_time() const { add_seconds(workers().item_time); }
  void usual_items_at_once() const {
    if (const auto model = workers(); model.item_time) add_value(model.items_at_once);
  }
  void usual_start_time() const { add_seconds(workers().start_time); }

  // These are called only for an object that has a WaitReport.
  void target_wait() const { add_seconds(wait().target); }
  void expected_wait() const { add_seconds(wait().expected_wait); }
  void arrival_rate() const { add_value(wait().arrival_rate); }
  void item_time() const { add_seconds(wait().item_time); }
  void items_at_once() const { add_value(wait().items_at_once); }
  void start_time() const { add_seconds(wait().start_time); }
  void load() const {
    if (wait().item_time) add_value(wait().load);
  }
  void needed() const {
    if (wait().item_time) add_value(wait().needed);
  }
  void reserve() const { add_value(wait().reserve); }
  void obstacle() const {
    if (const std::string_view name = name_of(wait().obstacle); !name.empty())
      out_.add({{"namespace", meta_.ns}, {"scaledObject", meta_.name}, {"type", type()}, {"obstacle", name}}, 1);
  }

 private:
  using Value = std::optional<double>;

  const WaitReport& wait() const { return *snapshot_.wait; }
  std::optional<ArrivalBasis> basis() const {
    return snapshot_.recorder.usage() != nullptr ? snapshot_.recorder.usage()->basis() : std::nullopt;
  }
  UsageMeter::Workers workers() const {
    return snapshot_.recorder.usage() != nullptr ? snapshot_.recorder.usage()->workers() : UsageMeter::Workers();
  }
  std::string_view type() const { return snapshot_.job != nullptr ? "scaledjob" : "scaledobject"; }
  void add_by_name(std::string_view label, double value) const {
    out_.add({{"namespace", meta_.ns}, {label, meta_.name}}, value);
  }
  void add_value(double value) const {
    out_.add({{"namespace", meta_.ns}, {"scaledObject", meta_.name}, {"type", type()}}, value);
  }
  void add_count(std::optional<int> count) const {
    if (count) add_value(*count);
  }
  void add_seconds(std::optional<Duration> duration) const {
    if (duration) add_value(to_seconds(*duration));
  }

  // Writes a sample for each metric of each trigger, unless `value_of` gives no value. For a failing trigger,
  // `value_of` is called once, with a null metric.
  void each_metric(const std::function<Value(const TriggerRunner&, const Sample&, const Metric*)>& value_of) const {
    for (size_t i = 0; i < snapshot_.samples().size(); ++i) {
      const TriggerRunner& runner = snapshot_.triggers->runner(i);
      const Sample& sample = snapshot_.samples()[i];
      if (sample.reading) {
        for (const Metric& metric : sample.reading->metrics) {
          // An external scaler may return two metrics with one name. Only the first is exported.
          if (&*std::ranges::find(sample.reading->metrics, metric.name, &Metric::name) == &metric)
            add_for_trigger(runner.spec(), metric.name, value_of(runner, sample, &metric));
        }
      } else if (sample.taken_at != kLongAgo) {
        add_for_trigger(runner.spec(), runner.metric_name(), value_of(runner, sample, nullptr));
      }
    }
  }
  void add_for_trigger(const TriggerSpec& spec, std::string_view metric, Value value) const {
    if (!value) return;
    out_.add({{"namespace", meta_.ns},
              {"scaledObject", meta_.name},
              {"scaler", spec.name.empty() ? keda_scaler_name(spec.type) : spec.name},
              {"triggerIndex", std::to_string(spec.index)},
              {"metric", indexed_metric_name(spec, metric)},
              {"type", type()}},
             *value);
  }

  // Calls `visit(counters, spec, metric_name)` for each trigger whose source counts its requests.
  template <class Visit>
  void each_counted_trigger(Visit visit) const {
    for (size_t i = 0; i < snapshot_.samples().size(); ++i) {
      const TriggerRunner& runner = snapshot_.triggers->runner(i);
      if (const auto counted = counters_.find(runner.spec()))
        visit(*counted, runner.spec(), indexed_metric_name(runner.spec(), runner.metric_name()));
    }
  }

  const Snapshot& snapshot_;
  const ObjectMeta& meta_;
  const Counters& counters_;
  MetricsText& out_;
};

// A metric family that has samples for each object.
struct Family {
  std::string_view name;
  std::string_view type;
  std::string_view help;
  void (ObjectWriter::*write)() const;

  bool needs_wait_target() const { return name.starts_with("spate_wait_"); }
};

constexpr auto kFamilies = std::to_array<Family>({
    {"keda_scaler_active", "gauge", "Whether the trigger is active.", &ObjectWriter::active},
    {"keda_scaler_metrics_value", "gauge", "The trigger's reading.", &ObjectWriter::value},
    {"keda_scaler_metrics_latency_seconds", "gauge", "How long the trigger's last successful read took.",
     &ObjectWriter::read_latency},
    {"keda_scaler_detail_errors_total", "counter", "Failed reads of the trigger.", &ObjectWriter::read_errors},
    {"keda_scaler_http_requests_total", "counter", "HTTP requests that the trigger asked for.",
     &ObjectWriter::requests},
    {"keda_scaler_empty_upstream_responses_total", "counter", "Queries that gave no series.",
     &ObjectWriter::empty_results},
    {"keda_scaled_object_paused", "gauge", "Whether the ScaledObject is paused.", &ObjectWriter::paused},
    {"keda_scaled_object_errors_total", "counter", "Evaluations of the ScaledObject that met an error.",
     &ObjectWriter::object_errors},
    {"keda_scaled_job_errors_total", "counter", "Evaluations of the ScaledJob that met an error.",
     &ObjectWriter::job_errors},
    {"keda_internal_scale_loop_latency_seconds", "gauge", "How late the object's last polls began.",
     &ObjectWriter::loop_latency},
    {"spate_replicas_current", "gauge", "The target's replicas, or a ScaledJob's unfinished Jobs.",
     &ObjectWriter::current},
    {"spate_replicas_ready", "gauge", "The target's ready replicas, or a ScaledJob's running Jobs.",
     &ObjectWriter::ready},
    {"spate_replicas_desired", "gauge", "The count that was last decided on.", &ObjectWriter::desired},
    {"spate_replicas_wanted", "gauge", "The count that the readings ask for, before any limit or clock.",
     &ObjectWriter::wanted},
    {"spate_object_state", "gauge", "1 for the object's state, as in spate status.", &ObjectWriter::state},
    {"spate_items_total", "counter", "The items that have arrived in the object's queues.", &ObjectWriter::items},
    {"spate_items_basis", "gauge", "1 for how the items are counted.", &ObjectWriter::items_basis},
    {"spate_worker_item_seconds", "gauge", "The time that an item has taken, on average.",
     &ObjectWriter::usual_item_time},
    {"spate_worker_items_at_once", "gauge", "The items that a busy replica has held at once, on average.",
     &ObjectWriter::usual_items_at_once},
    {"spate_worker_start_seconds", "gauge", "The time within which most replicas have become ready.",
     &ObjectWriter::usual_start_time},
    // These come last, so that a scrape which has met no wait target can stop here.
    {"spate_wait_target_seconds", "gauge", "The time within which 95% of items are to start.",
     &ObjectWriter::target_wait},
    {"spate_wait_expected_seconds", "gauge", "The longest wait that is expected for the items in the queue.",
     &ObjectWriter::expected_wait},
    {"spate_wait_arrival_rate", "gauge", "The items that arrive in a second.", &ObjectWriter::arrival_rate},
    {"spate_wait_item_seconds", "gauge", "The time that one item takes.", &ObjectWriter::item_time},
    {"spate_wait_items_at_once", "gauge", "The items that one replica works on at once.", &ObjectWriter::items_at_once},
    {"spate_wait_start_seconds", "gauge", "The time from asking for a replica until it is ready.",
     &ObjectWriter::start_time},
    {"spate_wait_load_replicas", "gauge", "The replicas that the arrivals keep busy.", &ObjectWriter::load},
    {"spate_wait_needed_replicas", "gauge", "The fewest replicas that meet the wait target.", &ObjectWriter::needed},
    {"spate_wait_reserve_replicas", "gauge", "The replicas that are kept ready for the recent peak load.",
     &ObjectWriter::reserve},
    {"spate_wait_obstacle", "gauge", "1 for the reason why the wait target cannot be met.", &ObjectWriter::obstacle},
});

// Generates the body of one scrape. It walks all objects once for each family, because the format requires a family's
// samples to be together.
class Scrape {
 public:
  explicit Scrape(ServiceLocator& services)
      : registry_(services.get<ObjectRegistry>()),
        counters_(services.get<Counters>()),
        write_gate_(services.get<WriteGate>()),
        shadow_(services.find<ShadowComparisons>() != nullptr) {
    // In shadow mode KEDA is still running, and exports the keda_ families itself.
    while (shadow_ && kFamilies.at(family_).name.starts_with("keda_")) ++family_;
  }

  std::optional<std::string> operator()() {
    if (ended_) return std::nullopt;
    // A standby exports no objects, because sums over all of spate's replicas would count them twice.
    if (has_family_left() && write_gate_.acting()) {
      write_objects();
    } else {
      if (!shadow_) write_totals();
      write_process();
      ended_ = true;
    }
    return out_.take();
  }

 private:
  bool has_family_left() const {
    return family_ < kFamilies.size() && (met_wait_target_ || !kFamilies.at(family_).needs_wait_target());
  }

  void write_objects() {
    const Family& family = kFamilies.at(family_);
    if (cursor_.kind.empty()) out_.begin(family.name, family.type, family.help);
    const auto batch = registry_.next(cursor_, kBatchSize);
    for (const DecisionRecorder* recorder : batch) {
      const Snapshot snapshot = recorder->snapshot();
      met_wait_target_ = met_wait_target_ || snapshot.wait != nullptr;
      if (family.needs_wait_target() && snapshot.wait == nullptr) continue;
      std::invoke(family.write, ObjectWriter(snapshot, counters_, out_));
      if (family_ > 0) continue;
      ++resources_[snapshot.job != nullptr ? "scaled_job" : "scaled_object"][snapshot.meta.ns];
      for (const TriggerSpec& spec : snapshot.specs()) ++triggers_[spec.type];
    }
    if (batch.size() == kBatchSize) return;
    ++family_;
    cursor_ = {};
  }

  void write_totals() {
    for (const auto& [type, counter] : counters_.object_counters) {
      if (const auto count_objects = counter.lock(); count_objects && write_gate_.acting())
        (*count_objects)(resources_[type]);
    }
    out_.begin("keda_resource_registered_total", "gauge", "Objects of each of KEDA's kinds.");
    for (const auto& [type, by_namespace] : resources_) {
      for (const auto& [ns, count] : by_namespace)
        out_.add({{"namespace", ns.empty() ? "default" : ns}, {"type", type}}, static_cast<double>(count));
    }
    out_.begin("keda_trigger_registered_total", "gauge", "Triggers of each type.");
    for (const auto& [type, count] : triggers_) out_.add({{"type", type}}, static_cast<double>(count));
    out_.begin("keda_scaler_http_request_duration_seconds", "histogram", "How long triggers' HTTP requests took.");
    for (const auto& [key, times] : counters_.request_times)
      out_.add({{"scaler", key.first}, {"status_code", status_label(key.second)}}, times);
    out_.begin("keda_webhook_scaled_object_validations_total", "counter", "ScaledObjects that the webhook reviewed.");
    for (const auto& [key, reviews] : counters_.reviews)
      out_.add({{"namespace", key.first}, {"action", key.second}}, static_cast<double>(reviews.all));
    out_.begin("keda_webhook_scaled_object_validation_errors_total", "counter",
               "ScaledObjects that the webhook refused.");
    for (const auto& [key, reviews] : counters_.reviews) {
      for (const auto& [reason, count] : reviews.refused)
        out_.add({{"namespace", key.first}, {"action", key.second}, {"reason", reason}}, static_cast<double>(count));
    }
    out_.begin("keda_build_info", "gauge", "spate's version, under KEDA's name.");
    out_.add({{"version", SPATE_VERSION}, {"git_commit", ""}, {"goversion", ""}, {"goos", "linux"}, {"goarch", kArch}},
             1);
  }

  void write_process() {
    out_.begin("spate_leader", "gauge", "Whether this process acts, and does not stand by.");
    out_.add({}, as_number(write_gate_.acting() && !shadow_));
    out_.begin("spate_brake_frozen", "gauge", "Whether the brake has frozen all scaling.");
    out_.add({}, as_number(write_gate_.frozen()));
    out_.begin("spate_brake_max_added_per_minute", "gauge", "The cap on replicas added in any minute, if one is set.");
    if (const auto cap = write_gate_.growth().per_minute()) out_.add({}, *cap);
    out_.begin("spate_reaction_seconds", "histogram",
               "Time from the reading or timer that called for a change until the change was accepted.");
    out_.add({{"action", "scale_out"}}, registry_.reactions().out);
    out_.add({{"action", "scale_in"}}, registry_.reactions().in);
    out_.add({{"action", "create_job"}}, registry_.reactions().jobs);
  }

#ifdef __aarch64__
  static constexpr std::string_view kArch = "arm64";
#else
  static constexpr std::string_view kArch = "amd64";
#endif

  const ObjectRegistry& registry_;
  const Counters& counters_;
  WriteGate& write_gate_;
  bool shadow_;
  MetricsText out_;
  size_t family_ = 0;
  ObjectMeta cursor_;
  bool met_wait_target_ = false;
  bool ended_ = false;
  std::map<std::string, std::map<std::string, int64_t>> resources_;  // By type, then namespace.
  std::map<std::string, int64_t> triggers_;
};

}  // namespace

std::string keda_scaler_name(std::string_view type) {
  for (const auto& [irregular, name] : kIrregularScalers) {
    if (type == irregular) return std::string(name) + "Scaler";
  }
  std::string name;
  for (std::string word : split(type, '-')) {
    if (!name.empty() && word[0] >= 'a' && word[0] <= 'z') word[0] = static_cast<char>(word[0] - 'a' + 'A');
    name += word;
  }
  return name + "Scaler";
}

BodyPieces metrics_pieces(ServiceLocator& services) { return Scrape(services); }

HttpResponse serve_metrics(ServiceLocator& services, const ServedRequest& request) {
  *request.reply_pieces = metrics_pieces(services);
  return {200, {{"content-type", "text/plain; version=0.0.4; charset=utf-8"}}};
}

}  // namespace spate
