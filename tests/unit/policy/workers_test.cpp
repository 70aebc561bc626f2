// Which replicas count as busy, and for how long they may hold up a scale-in.
#include "policy/readings/workers.h"

#include <gmock/gmock.h>

#include "base/text.h"
#include "policy/replicas/busy_hold.h"
#include "support/random_text.h"

namespace spate {
namespace {

constexpr WallTime kNow(1'800'000'000s);

Pod pod(std::string name, Duration age = 1h, std::string ip = "") {
  return {.name = std::move(name),
          .phase = Pod::Phase::running,
          .ip = std::move(ip),
          .started_at = kNow - age,
          .ready = true};
}

BusyReplicas place(const WorkerReport& report, const std::vector<Pod>& pods) {
  return find_busy({&report, 1}, pods, kNow, [](const Worker& worker) { return worker.pid == 42 ? "w-10" : ""; });
}

TEST(FindBusy, SparesEveryReplicaThatMayBeAtWork) {
  Pod leaving = pod("w-old");
  leaving.terminating = true;
  const std::vector<Pod> pods{pod("w-1", 1h, "10.0.0.1"), pod("w-10", 10min, "10.0.0.2"), pod("w-2", 1min, "10.0.0.2"),
                              leaving, Pod{.name = "w-pending"}};
  const struct {
    const char* name;
    WorkerReport report;
    const char* busy;
  } rows[] = {
      {"by host name", {{{.name = "w-1", .busy = true}}}, "w-1"},
      {"within a node name", {{{.name = "celery@w-10.svc", .busy = true}}}, "w-10"},
      {"by process", {{{.name = "w-1", .pid = 42, .busy = true}}}, "w-10"},
      {"by address", {{{.ip = "10.0.0.1", .busy = true}}}, "w-1"},
      {"a shared address tells nothing", {{{.ip = "10.0.0.2", .busy = true}}}, "w-1 w-10 w-2"},
      {"one busy worker of two", {{{.name = "a@w-2"}, {.name = "b@w-2", .busy = true}}}, "w-2"},
      {"busy with another queue", {{{.name = "c@w-2", .host = "w-2", .busy = true, .on_other_queues = true}}}, "w-2"},
      {"a job of an earlier pod of that name", {{{.name = "w-2", .busy = true, .busy_for = 1h}}}, ""},
      {"a pod whose status lags", {{{.name = "w-pending", .busy = true}}}, "w-pending"},
      {"a replica that is already stopping", {{{.name = "w-old", .busy = true}}}, ""},
      {"anonymous", {{{.busy = true}}}, "w-1 w-10 w-2"},
      {"anonymous, beside one known to be idle", {{{.busy = true}, {.name = "w-10"}}}, "w-1 w-2"},
      {"anonymous, and older than a replica", {{{.busy = true, .busy_for = 5min}}}, "w-1 w-10"},
      {"another workload's worker",
       {{{.name = "gpu-w-1", .host = "gpu-w-1", .busy = true, .on_other_queues = true}}},
       ""},
      {"jobs arriving", {.workers = {{.name = "w-1"}}, .jobs_arriving = true}, "w-1 w-10 w-2"},
  };
  for (const auto& row : rows) {
    const BusyReplicas found = place(row.report, pods);
    EXPECT_EQ(join({found.busy.begin(), found.busy.end()}, " "), row.busy) << row.name;
    EXPECT_EQ(found.busy.size() + found.idle.size(), 4) << row.name;
    EXPECT_EQ(found.summary.empty(), found.busy.empty()) << row.name;
  }
}

TEST(FindBusy, AnIdleWorkerOfOneTriggerDoesNotAnswerForAnothersJob) {
  const WorkerReport reports[] = {{{{.name = "w-1"}}}, {{{.busy = true}}}};
  EXPECT_THAT(find_busy(reports, {pod("w-1")}, kNow, [](const Worker&) { return ""; }).busy,
              testing::ElementsAre("w-1"));
}

TEST(FindBusy, AJobIsBriefWithinHalfTheGracePeriodAndTenSeconds) {
  const struct {
    Duration grace;
    std::optional<Duration> age;
    bool brief;
  } rows[] = {{2s, 1s, true}, {2s, 1100ms, false}, {1h, 10s, true}, {1h, 11s, false}, {30s, std::nullopt, false}};
  for (const auto& row : rows) {
    Pod only = pod("w-1");
    only.grace = row.grace;
    EXPECT_EQ(place({{{.name = "w-1", .busy = true, .busy_for = row.age}}}, {only}).only_brief_jobs, row.brief)
        << describe(row.grace);
  }
}

TEST(FindBusy, NeverCallsIdleAReplicaThatRunsAJob) {
  RandomText random(17);
  for (int round = 0; round < 500; ++round) {
    std::vector<Pod> pods;
    WorkerReport report;
    std::set<std::string> at_work;
    const bool named = random.below(2) == 0;
    for (size_t i = random.below(12); i > 0; --i) {
      const std::chrono::seconds age(1 + random.below(600));
      pods.push_back(pod(fmt::format("w-{}", i), age));
      const bool busy = random.below(3) == 0;
      if (busy) at_work.insert(pods.back().name);
      // Some replicas show no worker at all while they are idle.
      if (!busy && random.below(2) == 0) continue;
      report.workers.push_back({.name = named ? "celery@" + pods.back().name : "",
                                .busy = busy,
                                .busy_for = std::chrono::seconds(random.below(age.count()))});
    }
    const BusyReplicas found = place(report, pods);
    EXPECT_THAT(found.busy, testing::IsSupersetOf(at_work)) << round;
    if (named) EXPECT_EQ(found.busy, at_work) << round;
  }
}

TEST(BusyHold, EndsAtItsBoundOrOnceOnlyBriefJobsHaveBeenSeen) {
  constexpr BusyState kLong{};
  constexpr BusyState kBrief{.only_brief_jobs = true};
  struct Step {
    Duration at;
    BusyState busy;
  };
  const struct {
    const char* name;
    std::optional<Duration> max_hold;
    std::vector<Step> steps;
    Time ends_at;
  } rows[] = {
      {"the default", {}, {{0s, kLong}, {1h, kLong}}, Time(24h)},
      {"jobs that keep finishing", {}, {{0s, kLong}, {30h, {.oldest_job = 1h}}}, Time(53h)},
      {"a job that began before the hold", {}, {{0s, {.oldest_job = 5h}}}, Time(24h)},
      {"the object's own bound", 90s, {{0s, kBrief}, {1min, kBrief}}, Time(90s)},
      {"busyMetric has no default", {}, {{0s, {.declared = true}}}, kNever},
      {"but takes a bound", 1h, {{0s, {.declared = true}}}, Time(1h)},
      {"brief jobs", {}, {{0s, kBrief}, {2min, kBrief}, {4min, kBrief}}, Time(5min)},
      {"a long job among them", {}, {{0s, kBrief}, {2min, kLong}, {4min, kBrief}}, Time(7min)},
      {"a time without looking", {}, {{0s, kBrief}, {4min, kBrief}}, Time(9min)},
  };
  for (const auto& row : rows) {
    BusyHold hold;
    Time ends_at;
    for (const Step& step : row.steps) ends_at = hold.end(step.busy, row.max_hold, Time(step.at)).at;
    EXPECT_EQ(ends_at, row.ends_at) << row.name;
  }
}

}  // namespace
}  // namespace spate
