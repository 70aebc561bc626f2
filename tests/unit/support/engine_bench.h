#pragma once

#include "base/log.h"
#include "engine/file_store.h"
#include "engine/ports/pods.h"
#include "engine/ports/worker_probe.h"
#include "engine/scaled_object/controller.h"
#include "policy/readings/queue_state.h"
#include "support/objects.h"

namespace spate {

// The real engine in virtual time, between queues and a workload that a test moves by hand. A `queue` trigger has
// 5 items a replica, and reads the queue that its `name` metadata gives, or "q". A `gauge` trigger is the same,
// except that a wait target does not apply to it.
class EngineBench final : private Platform {
 public:
  struct Queue {
    double length = 0;
    std::optional<QueueState> state;  // What it tells a wait target, if that is more than the length.
    bool failing = false;
    bool pushes = true;
    std::optional<Duration> interval;  // Replaces the type's interval of 1 s.
    Duration read_time{};
    bool fails_to_start = false;
    int reads = 0;
    Time failed_at = kLongAgo;  // When it last began or ceased to fail.
    std::shared_ptr<WorkerProbe> probe;
    Subscribers<bool> followers;
  };

  explicit EngineBench(int initial_replicas = 0, Pace pace = Pace::fast) : replicas(initial_replicas), pace_(pace) {
    log::configure({.sink = [this](std::string_view line) { logged.emplace_back(line); }});
    fleet_.emplace(engine());
  }
  ~EngineBench() override { log::configure({}); }

  // Call this before `apply`.
  void add_type(SourceType type) { catalog_.push_back(std::move(type)); }
  void apply(const ScaledObject& object) {
    fleet_->apply(object, {}, status);
    loop.advance();
  }
  void restart(const ScaledObject& object) {
    fleet_.emplace(engine());
    apply(object);
  }
  // The leader renews its Lease and dies, and another takes over after `gap`. It sees that renewal `lag` late.
  void fail_over(const ScaledObject& object, Duration gap = 6s, Duration lag = 0s) {
    GrowthCap& cap = services_.get<WriteGate>().growth();
    const Json saved = services_.get<Checkpoints>().save(cap);
    const Time saved_at = loop.now();
    fleet_.reset();
    loop.advance(gap);
    services_.get<Checkpoints>().restore(Json::parse(saved.dump()).value(), saved_at + lag, lag, cap);
    restart(object);
  }
  void fill(double length, const std::string& name = "q") {
    queues[name].length = length;
    announce(name);
  }
  void set_failing(bool failing, const std::string& name = "q") {
    queues[name].failing = failing;
    queues[name].failed_at = loop.now();
    announce(name);
  }
  // Changes the count as another writer would.
  void set_replicas(int count) {
    replicas = count;
    target_followers_.notify_all();
    loop.advance();
  }
  ServiceLocator& services() { return services_; }
  FileStore& store() { return store_; }
  EngineContext engine() { return {services_, catalog_, store_, *this, pace_}; }
  int after(Duration duration) {
    loop.advance(duration);
    return replicas;
  }
  ScaledObjectController& fleet() { return *fleet_; }
  JsonView condition(std::string_view type) const {
    for (const auto item : status["conditions"].items()) {
      if (item["type"].text() == type) return item;
    }
    return {};
  }

  VirtualLoop loop;
  std::map<std::string, Queue> queues;
  int replicas;
  std::optional<int> started;  // If set, the other replicas are pending.
  bool held_back = false;      // No replica exists until the first write, as for a new workload of `spate run`.
  std::optional<WallTime> created;
  std::optional<Duration> grace;
  size_t uid_hash = 0;
  bool loses_replies = false;
  bool writes_fail = false;
  Duration request_time{};  // Of a write, or of a count of the started replicas.
  Duration spare_time{};
  std::vector<std::string> chosen;  // The idle replicas that the last scale-in beside busy ones was to remove.
  std::function<void(int from, int to)> on_write;
  std::vector<int> writes;
  Json status;
  int status_writes = 0;
  std::vector<std::string> logged;

 private:
  class QueueSource final : public Source {
   public:
    explicit QueueSource(EngineBench& bench) : bench_(bench) {}
    void declare(Params& params) override { params.add(name_, "name", "").or_default("q"); }
    Result<> start(const SourceContext& context) override {
      if (bench_.queues[name_].fails_to_start) return fail("its library is missing");
      following_ = bench_.queues[name_].followers.add(true, context.changed);
      return {};
    }
    Task<Result<Reading>> read() override {
      Queue& queue = bench_.queues[name_];
      ++queue.reads;
      if (queue.failing) co_return fail("down");
      Reading reading = simple_reading(name_, queue.length, 5, 0);
      if (queue.state) reading.queue = std::make_shared<const QueueState>(*queue.state);
      if (queue.read_time > 0s) co_await sleep_for(queue.read_time);
      co_return reading;
    }
    std::string describe() const override { return name_; }
    bool pushes() const override { return bench_.queues[name_].pushes; }
    std::optional<Duration> interval() const override { return bench_.queues[name_].interval; }
    std::shared_ptr<WorkerProbe> worker_probe() override { return bench_.queues[name_].probe; }

   private:
    EngineBench& bench_;
    std::string name_;
    Subscription following_;
  };

  class Workload final : public Target {
   public:
    Workload(EngineBench& bench, std::function<void()> changed)
        : bench_(bench), following_(bench.target_followers_.add(true, std::move(changed))) {}
    std::optional<Result<TargetState>> state() const override {
      TargetState state{bench_.replicas, running(), true, "deployments", "gitops", bench_.created, bench_.uid_hash};
      state.grace = bench_.grace;
      return state;
    }
    Task<Result<bool>> scale(ScaleRequest request) override {
      const int count = request.replicas;
      if (bench_.writes_fail) co_return fail("connection refused");
      if (bench_.request_time > 0s) co_await sleep_for(bench_.request_time);
      if (bench_.on_write) bench_.on_write(bench_.replicas, count);
      bench_.writes.push_back(bench_.replicas = count);
      if (bench_.loses_replies) co_return fail("timed out");
      co_return true;
    }
    bool has_started() const override { return !bench_.held_back || !bench_.writes.empty(); }
    int min_count_keeping_busy(const BusyReplicas& found) const override { return static_cast<int>(found.busy.size()); }
    Task<Result<>> spare(const BusyReplicas& found, int count) override {
      bench_.chosen.assign(found.to_remove(count).begin(), found.to_remove(count).end());
      co_await sleep_for(bench_.spare_time);
      co_return {};
    }
    Task<Result<int>> count_started() override {
      if (bench_.request_time > 0s) co_await sleep_for(bench_.request_time);
      co_return running();
    }

   private:
    int running() const { return std::min(bench_.started.value_or(bench_.replicas), bench_.replicas); }

    EngineBench& bench_;
    Subscription following_;
  };

  class Status final : public StatusSink {
   public:
    explicit Status(EngineBench& bench) : bench_(bench) {}
    void status(Json written) override {
      ++bench_.status_writes;
      bench_.status = std::move(written);
    }

   private:
    EngineBench& bench_;
  };

  std::unique_ptr<Target> open_target(const ScaledObject&, std::function<void()> changed) override {
    return std::make_unique<Workload>(*this, std::move(changed));
  }
  std::unique_ptr<StatusSink> open_status_sink(const ObjectMeta&) override { return std::make_unique<Status>(*this); }

  void announce(const std::string& name) {
    if (queues[name].pushes) queues[name].followers.notify_all();
    loop.advance();
  }

  Pace pace_;
  ServiceLocator services_{loop};
  SourceCatalog catalog_{
      {.name = "queue",
       .interval = 1s,
       .make = [this] { return std::make_unique<QueueSource>(*this); },
       .traits = {.queue = TriggerTraits::Queue()}},
      {.name = "gauge", .interval = 1s, .make = [this] { return std::make_unique<QueueSource>(*this); }}};
  FileStore store_{FileStore::Mode::running};
  Subscribers<bool> target_followers_;
  std::optional<ScaledObjectController> fleet_;
};

}  // namespace spate
