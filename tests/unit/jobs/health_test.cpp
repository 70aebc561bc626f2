#include "engine/scaled_job/health.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "base/text.h"
#include "engine/telemetry/decision_recorder.h"
#include "kube/jobs/manifests.h"
#include "support/job_bench.h"

namespace spate {
namespace {

using Outcome = JobView::Outcome;

class JobHealthTest : public testing::Test {
 protected:
  JobView job(const std::string& name, Outcome outcome = Outcome::none, Duration ago = 0s) const {
    return {.name = name,
            .uid = name,
            .generation = 1,
            .owned = true,
            .outcome = outcome,
            .finished = outcome == Outcome::none ? WallTime() : loop_.wall() - ago,
            .failure_reason = outcome == Outcome::failed ? "BackoffLimitExceeded" : ""};
  }
  static JobPod pod(const std::string& job, std::vector<Incident> incidents = {}, const std::string& suffix = "-a") {
    return {.name = job + suffix, .job = job, .job_uid = job, .live = true, .incidents = std::move(incidents)};
  }
  Incident exit(int code, const std::string& reason = "Error") const {
    return {.exit_code = code, .reason = reason, .at = loop_.wall()};
  }
  Incident held(const std::string& reason) const {
    return {.kind = Incident::Kind::cannot_start, .key = "j refused", .reason = reason, .at = loop_.wall()};
  }

  // The counts, and each listed failure. Empty if there is no health to tell of.
  std::string after(Duration duration = 0s) {
    loop_.advance(duration);
    review_at_ = health_.review(/*local=*/false);
    const WorkerHealth* health = health_.current();
    if (health == nullptr) return {};
    std::string text =
        fmt::format("{} failing, {} draining, {} killed", health->failing, health->draining, health->killed);
    for (const WorkerFailure& failure : health->failures)
      text += fmt::format("; {} {} {}", failure.worker, failure.exit_code.value_or(-1), failure.reason);
    return text;
  }
  int failing_after(Duration duration = 0s) { return after(duration).empty() ? 0 : health_.current()->failing; }

  VirtualLoop loop_;
  ScaledJob object_ = scaled_job("{}");
  JobHealth health_{loop_, object_};
  Time review_at_ = health_.review(/*local=*/false);
};

TEST_F(JobHealthTest, AJobCountsOnceWithItsPodsCauseInWhateverOrderTheWatchesReport) {
  // The Job is created, fails and is deleted. Its pod fails, is deleted and is gone.
  std::string order = "jjjppp";
  do {
    const std::string name = order;
    JobPod failed = pod(name, {exit(137, "OOMKilled")});
    int job_step = 0;
    int pod_step = 0;
    for (const char watch : order) {
      const int step = watch == 'j' ? job_step++ : pod_step++;
      if (watch == 'j' && step < 2) health_.job_seen(job(name, step == 0 ? Outcome::none : Outcome::failed));
      if (watch == 'j' && step == 2) health_.job_gone(name);
      failed.deleting = pod_step > 1;
      if (watch == 'p') step < 2 ? health_.pod_seen(failed) : health_.pod_gone(failed);
    }
    // A pod that is gone before its Job is first seen leaves nothing to attach its exit to.
    const char* cause = order == "pppjjj" ? "-1 BackoffLimitExceeded" : "137 OOMKilled";
    EXPECT_EQ(after(), fmt::format("1 failing, 0 draining, 0 killed; {} {}", name, cause));
    health_.edited();
    ASSERT_EQ(after(WorkerHealth::kRemembered), "");
  } while (std::ranges::next_permutation(order).found);
}

TEST_F(JobHealthTest, AFailureLastsTenMinutesAndUntilAJobSucceeds) {
  health_.job_seen(job("a", Outcome::failed));
  EXPECT_EQ(failing_after(24h), 1);
  EXPECT_EQ(review_at_, kNever);
  health_.job_seen(job("b", Outcome::failed));
  EXPECT_EQ(failing_after(1min), 2);
  health_.job_seen(job("c", Outcome::succeeded));
  EXPECT_EQ(after(), "1 failing, 0 draining, 0 killed; b -1 BackoffLimitExceeded");
  EXPECT_EQ(health_.current()->succeeded, 1);
  EXPECT_EQ(review_at_, loop_.now() + 9min);
  EXPECT_EQ(after(9min), "");
  EXPECT_EQ(review_at_, kNever);
}

TEST_F(JobHealthTest, AnEditEndsOnlyTheWaitForASuccess) {
  health_.job_seen(job("a", Outcome::failed));
  after(1h);
  health_.job_seen(job("b", Outcome::failed));
  health_.edited();
  EXPECT_EQ(failing_after(9min), 1);
  EXPECT_EQ(after(1min), "");
  health_.job_seen(job("c", Outcome::failed));
  EXPECT_EQ(failing_after(1h), 1);
}

TEST_F(JobHealthTest, AJobThatIsRetriedCountsOnceAndNotAfterItSucceeds) {
  health_.job_seen(job("j"));
  for (const char* suffix : {"-a", "-b", "-c"}) health_.pod_seen(pod("j", {exit(3)}, suffix));
  EXPECT_EQ(after(), "1 failing, 0 draining, 0 killed; j 3 Error");
  health_.job_seen(job("j", Outcome::succeeded));
  EXPECT_EQ(after(), "");
}

TEST_F(JobHealthTest, StoppingAPodDoesNotHideWhyItFailed) {
  health_.job_seen(job("j"));
  health_.pod_seen(pod("j", {exit(3)}));
  JobPod stopped = pod("j", {exit(143)});
  stopped.deleting = true;
  health_.pod_seen(stopped);
  health_.job_seen(job("j", Outcome::failed));
  health_.pod_seen(stopped);
  EXPECT_EQ(after(), "1 failing, 0 draining, 0 killed; j 3 Error");
}

TEST_F(JobHealthTest, ADrainedOrLostNodeCountsOnlyIfTheJobFails) {
  for (const bool is_drained : {true, false}) {
    const std::string name = is_drained ? "drained" : "lost";
    const std::string reason = is_drained ? "EvictionByEvictionAPI" : "Terminated";
    health_.job_seen(job(name));
    JobPod disrupted = pod(name, {exit(143, reason)});
    disrupted.deleting = is_drained;
    health_.pod_seen(disrupted);
    EXPECT_EQ(after(), "");
    health_.job_seen(job(name, Outcome::failed));
    EXPECT_EQ(after(), fmt::format("1 failing, 0 draining, 0 killed; {} 143 {}", name, reason));
    health_.edited();
    ASSERT_EQ(after(WorkerHealth::kRemembered), "");
  }
}

TEST_F(JobHealthTest, APodOfAJobThatGoesOnMayBeKilledAndDoesNotDrainForEver) {
  health_.job_seen(job("j"));
  JobPod removed = pod("j");
  removed.deleting = true;
  removed.grace_ends_at = loop_.wall() + 30s;
  health_.pod_seen(removed);
  EXPECT_EQ(after(), "0 failing, 1 draining, 0 killed");
  ASSERT_EQ(review_at_, loop_.now() + 30s + WorkerHealth::kRemembered);
  EXPECT_EQ(after(30s + WorkerHealth::kRemembered), "") << "its node does not answer";
  removed.grace_ends_at.reset();
  removed.incidents = {exit(137)};
  removed.incidents[0].killed = true;
  health_.pod_seen(removed);
  EXPECT_EQ(after(), "0 failing, 0 draining, 1 killed; j 137 Error");
}

TEST_F(JobHealthTest, ADeadlineTellsOfAPodThatNeverStarted) {
  JobView view = job("j");
  health_.job_seen(view);
  health_.pod_seen(pod("j", {held("ImagePullBackOff")}));
  view.failure_reason = kDeadlineExceeded;
  health_.job_seen(view);
  EXPECT_EQ(after(), "1 failing, 0 draining, 0 killed; j -1 DeadlineExceeded");
  EXPECT_EQ(health_.current()->failures.at(0).message, "ImagePullBackOff");
}

TEST_F(JobHealthTest, AJobThatCannotStartCountsOnceTheWaitIsUnusualAndUntilItStarts) {
  health_.job_seen(job("j"));
  for (const auto& [reason, wait] :
       {std::pair("ErrImagePull", 0min), {"Unschedulable", 5min}, {"ContainerCreating", 10min}}) {
    JobPod waiting = pod("j", {held(reason)});
    if (wait == 10min) waiting.creating_since = std::exchange(waiting.incidents, {}).at(0).at;
    health_.pod_seen(waiting);
    EXPECT_EQ(failing_after(), wait > 0s ? 0 : 1) << reason;
    EXPECT_EQ(review_at_, wait > 0s ? loop_.now() + wait : kNever);
    EXPECT_EQ(after(wait), fmt::format("1 failing, 0 draining, 0 killed; j -1 {}", reason));
    health_.pod_seen(pod("j"));
    EXPECT_EQ(after(), "");
  }
}

TEST_F(JobHealthTest, ARefusalCountsOnlyWhileTheJobHasNoPod) {
  health_.job_seen(job("j"));
  health_.pod_refused("j", held("FailedCreate"));
  EXPECT_EQ(after(), "1 failing, 0 draining, 0 killed; j -1 FailedCreate");
  health_.pod_seen(pod("j"));
  health_.pod_refused("j", held("FailedCreate"));
  EXPECT_EQ(after(), "");
}

TEST_F(JobHealthTest, ADeletedJobDrainsAndIsKilledOnlyIfItOutlastsItsGrace) {
  for (const bool killed : {false, true}) {
    health_.job_seen(job("j"));
    health_.job_gone("j");
    std::vector<JobPod> pods{pod("j", {}, "-a"), pod("j", {}, "-b")};
    for (JobPod& each : pods) {
      each.deleting = true;
      each.grace_ends_at = loop_.wall() + 30s;
      health_.pod_seen(each);
    }
    EXPECT_EQ(after(30s), "0 failing, 1 draining, 0 killed");
    for (JobPod& each : pods) {
      each.grace_ends_at.reset();
      each.incidents = {exit(killed ? 137 : 143)};
      each.incidents[0].killed = killed;
      health_.pod_seen(each);
      health_.pod_gone(each);
    }
    EXPECT_EQ(after(), killed ? "0 failing, 0 draining, 1 killed; j 137 Error" : "");
  }
  EXPECT_EQ(after(WorkerHealth::kRemembered), "");
}

TEST_F(JobHealthTest, ARestartCountsOldFailuresOnlyIfNoSuccessOrEditCanHaveFollowed) {
  const auto failing = [this](int64_t generation, int successes_kept) {
    object_.generation = generation;
    object_.successes_kept = successes_kept;
    JobHealth health(loop_, object_);
    health.job_seen(job("before", Outcome::failed, 3h));
    health.job_seen(job("after", Outcome::failed, 1h));
    health.job_seen(job("recent", Outcome::failed, 1min));
    if (successes_kept > 0) health.job_seen(job("success", Outcome::succeeded, 2h));
    health.review(/*local=*/false);
    return health.current()->failing;
  };
  EXPECT_EQ(failing(1, 100), 2);
  EXPECT_EQ(failing(2, 100), 1);
  EXPECT_EQ(failing(1, 0), 1);
}

TEST_F(JobHealthTest, TheCountsFollowTheRuleForAnySequenceOfEnds) {
  std::mt19937 random(7);
  std::vector<Time> failures;
  Time succeeded_at = kLongAgo;
  for (int step = 0; step < 2000; ++step) {
    const bool fails = random() % 4 != 0;
    health_.job_seen(job("j", fails ? Outcome::failed : Outcome::succeeded));
    health_.job_gone("j");
    if (fails) failures.push_back(loop_.now());
    if (!fails) succeeded_at = loop_.now();
    const int failing = failing_after(1s * (random() % (step % 10 == 0 ? 900 : 3)));
    const auto counts = [&](Time at) { return at >= succeeded_at || loop_.now() - at < WorkerHealth::kRemembered; };
    ASSERT_EQ(failing, std::ranges::count_if(failures, counts)) << step;
    if (failing == 0) continue;
    ASSERT_EQ(health_.current()->failures.size(), std::min<size_t>(failing, WorkerHealth::kMostListed)) << step;
  }
}

TEST(JobEngine, AnEmptyQueueAfterFailedJobsIsNotIdleUntilAnEdit) {
  JobBench bench;
  ScaledJob object = scaled_job("{failedJobsHistoryLimit: 0}");
  bench.apply(object);
  bench.fill(3);
  ASSERT_EQ(bench.made_after(1s), 3);
  bench.fill(0);
  for (const auto& name : bench.unfinished()) bench.finish(name, 3);
  bench.loop.advance(1h);
  EXPECT_TRUE(bench.jobs.empty());
  const DecisionRecorder& recorder = *bench.services().get<ObjectRegistry>().find(object.meta);
  ASSERT_EQ(recorder.snapshot().state, State::failing);
  EXPECT_EQ(recorder.snapshot().health->failing, 3);
  ++object.generation;
  bench.apply(object);
  EXPECT_EQ(recorder.snapshot().state, State::idle);
  EXPECT_EQ(recorder.snapshot().health, nullptr);
}

TEST(JobPods, OnlyASigkillAtTheEndOfTheGracePeriodIsAKill) {
  const auto is_kill = [](std::string_view end) {
    const auto pod =
        parse_yaml(fmt::format("{{metadata: {{deletionTimestamp: '2027-01-04T08:00:30Z'}},"
                               " status: {{containerStatuses: [{{state: {{terminated: {{{}}}}}}}]}}}}",
                               end));
    return read_pod(pod.value()).incidents.at(0).killed;
  };
  EXPECT_TRUE(is_kill("exitCode: 137, reason: Error, finishedAt: '2027-01-04T08:00:30Z'"));
  EXPECT_FALSE(is_kill("exitCode: 137, reason: Error, finishedAt: '2027-01-04T08:00:10Z'"));
  EXPECT_FALSE(is_kill("exitCode: 137, reason: OOMKilled, finishedAt: '2027-01-04T08:00:30Z'"));
  EXPECT_FALSE(is_kill("exitCode: 143, reason: Error, finishedAt: '2027-01-04T08:00:30Z'"));
}

TEST(JobPods, ASidecarsExitIsAFailureOnlyWhileTheWorkGoesOn) {
  const auto failed = [](std::string_view phase, std::string_view worker) {
    const auto pod = parse_yaml(
        fmt::format("{{spec: {{initContainers: [{{name: proxy, restartPolicy: Always}}]}}, status: {{phase: {},"
                    " initContainerStatuses: [{{name: proxy, state: {{terminated: {{exitCode: 1}}}}}}],"
                    " containerStatuses: [{{name: worker, state: {}}}]}}}}",
                    phase, worker));
    const JobPod view = read_pod(pod.value());
    std::string names;
    for (const Incident& incident : view.incidents)
      names += incident.kind == Incident::Kind::failed ? incident.container : "";
    return names;
  };
  EXPECT_EQ(failed("Running", "{running: {}}"), "proxy");
  EXPECT_EQ(failed("Running", "{terminated: {exitCode: 0}}"), "");
  EXPECT_EQ(failed("Succeeded", "{terminated: {exitCode: 0}}"), "");
  EXPECT_EQ(failed("Failed", "{terminated: {exitCode: 3}}"), "worker");
}

TEST(JobPods, ARunningInitContainerIsNoWaitForCreation) {
  const auto is_creating = [](const std::string& init_state) {
    const auto pod = parse_yaml("status: {phase: Pending, initContainerStatuses: [{state: " + init_state +
                                "}], containerStatuses: [{state: {waiting: {reason: PodInitializing}}}]}");
    return read_pod(pod.value()).creating_since.has_value();
  };
  EXPECT_TRUE(is_creating("{waiting: {reason: PodInitializing}}"));
  EXPECT_FALSE(is_creating("{running: {}}"));
}

}  // namespace
}  // namespace spate
