#include "engine/scaled_object/replica_health.h"

#include <gmock/gmock.h>

#include <random>

#include "base/text.h"
#include "engine/status/workers_condition.h"
#include "engine/telemetry/health_text.h"

namespace spate {
namespace {

using Kind = WorkerFailure::Kind;

class ReplicaHealthTest : public testing::Test {
 protected:
  void put(const std::string& name, Kind kind) {
    replicas.put(name, {.name = name,
                        .failure = WorkerFailure{.kind = kind, .worker = name, .reason = "R", .at = loop.wall()},
                        .failing_until = ReplicaStatus::kAlways});
  }
  std::string note_after(Duration wait) {
    loop.advance(wait);
    return replicas.health() != nullptr ? describe(*replicas.health(), false) : "";
  }

  VirtualLoop loop;
  int changes = 0;
  ReplicaHealth replicas{loop, /*local=*/false, [this] { ++changes; }};
};

TEST_F(ReplicaHealthTest, AKillCountsOnceAndItsExpiryIsAnnounced) {
  put("a", Kind::killed);
  loop.advance(1s);
  put("a", Kind::killed);
  replicas.remove("a");
  EXPECT_EQ(note_after(9min), "1 killed when the grace period ended");
  EXPECT_EQ(note_after(1min), "");
  EXPECT_EQ(changes, 2);
  EXPECT_TRUE(replicas.empty());
}

TEST_F(ReplicaHealthTest, AReplacedReplicaNoLongerCounts) {
  replicas.set_replicas(1);
  put("a", Kind::exited);
  replicas.remove("a");
  EXPECT_EQ(note_after(1s), "failed lately (R)");
}

TEST_F(ReplicaHealthTest, GoingToZeroDoesNotHideACrashLoop) {
  replicas.set_replicas(2);
  put("a", Kind::exited);
  put("b", Kind::cannot_start);
  replicas.set_replicas(0);
  replicas.keep_only([](const std::string&) { return false; });
  EXPECT_EQ(note_after(5min), "1 replica failing (R)");
  replicas.set_replicas(1);
  EXPECT_EQ(note_after(1s), "failed lately (R)");
}

TEST_F(ReplicaHealthTest, ManyFailuresOfOneKindDoNotHideAnother) {
  put("crashing", Kind::exited);
  loop.advance(1s);
  for (int i = 0; i < 20; ++i) put(std::to_string(i), Kind::killed);
  EXPECT_EQ(note_after(1s), "1 replica failing (R); 20 killed when the grace period ended");
  EXPECT_EQ(replicas.health()->failures.size(), WorkerHealth::kMostListed);
}

TEST(WorkersCondition, AMessageThatKeepsChangingIsWrittenEverMoreRarely) {
  const auto failing = [](int count) {
    const WorkerHealth health{.failing = count};
    return WorkersCondition::wanted_for(&health, /*of_jobs=*/true);
  };
  const Time began;
  WorkersCondition condition(failing(1).value(), began, /*is_stored=*/false);
  Time review_at = kNever;
  int writes = 0;
  for (int second = 1; second <= 3600; ++second) {
    const Time now = began + std::chrono::seconds(second);
    if (!condition.admits(failing(second), now, review_at)) continue;
    condition.show(failing(second).value(), now);
    ++writes;
  }
  EXPECT_THAT(writes, testing::AllOf(testing::Ge(12), testing::Le(20)));
  EXPECT_TRUE(condition.admits(std::nullopt, began + 3605s, review_at)) << "its end is not held back";
}

TEST(HealthText, JobsAreCountedByWhatWentWrong) {
  const WorkerFailure exited{.exit_code = 137, .reason = "OOMKilled"};
  const WorkerFailure held{.kind = Kind::cannot_start, .reason = "ErrImagePull"};
  const struct {
    WorkerHealth health;
    const char* note;
  } rows[] = {
      {{.failing = 1, .draining = 2, .failures = {exited}}, "1 Job failed (exit code 137: OOMKilled); 2 draining"},
      {{.failing = 3, .succeeded = 237, .failures = {exited}}, "3 of 240 Jobs failed (exit code 137: OOMKilled)"},
      {{.failing = 2, .succeeded = 5, .failures = {held}}, "2 Jobs cannot start (ErrImagePull)"},
      {{.failing = 2, .failures = {held, exited}}, "2 Jobs failed or cannot start (ErrImagePull)"},
  };
  for (const auto& row : rows) EXPECT_EQ(describe(row.health, /*of_jobs=*/true), row.note);
}

TEST(HealthText, ALongMessageKeepsBothEnds) {
  const std::string line = abridge("Traceback:\n" + std::string(3000, 'x') + "\n\tKeyError: 'a'\n");
  EXPECT_THAT(line, testing::AllOf(testing::StartsWith("Traceback: xx"), testing::EndsWith("xx KeyError: 'a'")));
}

TEST(HealthText, AnyMessageBecomesAShortPrintableLineThatStaysAsItIs) {
  const std::vector<std::string> pieces{"a", " ", "\n", "\x1b", "é", "😀", "\xf0", "\x80"};
  std::mt19937 random(1);
  for (int round = 0; round < 60; ++round) {
    std::string message;
    for (size_t count = random() % 600; count > 0; --count) message += pieces[random() % pieces.size()];
    const std::string line = abridge(message);
    ASSERT_LE(line.size(), 410);
    ASSERT_EQ(printable(line, 1000), line);
    ASSERT_EQ(abridge(line), line);
  }
}

}  // namespace
}  // namespace spate
