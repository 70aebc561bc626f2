#include "observe/wait_explanation.h"

#include <gmock/gmock.h>

#include "base/text.h"
#include "engine/telemetry/decision_recorder.h"
#include "observe/explanation.h"
#include "support/engine_bench.h"

namespace spate {
namespace {

using testing::HasSubstr;
using testing::Not;
using Evidence = WaitReport::Evidence;
using Obstacle = WaitReport::Obstacle;
using Release = WaitReport::Release;

constexpr WaitReport kOnTarget{.target = 30s,
                               .waiting = 31,
                               .in_flight = 12,
                               .arrival_rate = 4.2,
                               .item_time = 2500ms,
                               .evidence = Evidence::counters,
                               .items_at_once = 2,
                               .start_time = 15s,
                               .start_time_measured = true,
                               .expected_wait = 6s,
                               .load = 5.25,
                               .needed = 7,
                               .replicas = 7,
                               .release = Release::brief_items,
                               .keeps_idle_for = 15s};

// The explanation of an object that wants 7 replicas, as it would read with this report.
std::string story(const WaitReport& report, const char* spec) {
  EngineBench bench;
  bench.fill(31);
  bench.apply(scaled_object(spec));
  bench.after(1min);
  ObjectMeta place;
  Snapshot seen = bench.services().get<ObjectRegistry>().next(place, 1).at(0)->snapshot();
  seen.wait = &report;
  classify(seen);
  const Explanation told = explain(seen, bench.loop.now(), bench.loop.wall());
  return fmt::format("{}: {} | {} | {} | {}", name_of(seen.state), told.summary, join(told.wait, " "),
                     join(told.why, " "), join(told.next, " "));
}

TEST(WaitExplanation, ShowsTheEstimatesAndWhatFollowsFromThem) {
  using Edit = void (*)(WaitReport&);
  const Edit nothing = [](WaitReport&) {};
  const Edit starts_late = [](WaitReport& r) {
    r.obstacle = Obstacle::slow_start, r.start_time = r.expected_wait.emplace(45s);
  };
  const struct {
    const char* spec;
    Edit edit;
    std::vector<std::string> words;
    std::vector<std::string> untrue;
  } rows[] = {
      {"{}",
       nothing,
       {"Steady: At 7 replicas, which matches", "6 s, within the target of 30 s", "31 items waiting, 12 in flight",
        "4.2 a second x 2.5 s / 2 at once = 5.3 replicas", "38.8 s of work", "go after about 15 s"},
       {"cooldown", "cannot be met"}},
      {"{cooldownPeriod: 60}", nothing, {"0 after a cooldown of 1 min"}, {}},
      {"{}",
       [](WaitReport& r) { r.needed = 4, r.reserve = 5, r.load = 3; },
       {"the wait target needs 5", "Reserve: 5", "with 2 spare", "ample for about 15 s"},
       {"matches the load", "Nothing changes"}},
      {"{}",
       [](WaitReport& r) { r = {.target = 30s, .waiting = 31, .keeps_idle_for = 5min}; },
       {"not measured yet", "assumed until", "Expected wait: not known", "stay for 5 min or more",
        "set spate.sh/item-time"},
       {"Needed", "Load"}},
      {"{}",
       [](WaitReport& r) { r.release = Release::after_window, r.item_time = 20s; },
       {"terminationGracePeriodSeconds to at least 80", "scale-down window 5 min"},
       {"set spate.sh/item-time"}},
      {"{}", [](WaitReport& r) { r.needed = 4, r.load = 6.2; }, {"matches the load", "less than the load"}, {"spare "}},
      {"{}", [](WaitReport& r) { r.load = 7.4; }, {"The backlog grows"}, {"Nothing changes"}},
      {"{}", starts_late, {"MissingTarget: At 7", "takes 45 s to start", "45 s, over the target", "start sooner"}, {}},
      {"{maxReplicaCount: 3}", starts_late, {"AtMaximum: At 3", "cannot be met"}, {}},
      {"{}",
       [](WaitReport& r) { r.obstacle = Obstacle::slow_start, r.start_time = 45s; },
       {"Steady: ", "cannot be met after a sudden rise"},
       {}},
      {"{}", [](WaitReport& r) { r.obstacle = Obstacle::throughput; }, {"MissingTarget: ", "such as a database"}, {}},
      {"{}", [](WaitReport& r) { r.expected_wait = 45s; }, {"Steady: ", "over the target"}, {"cannot be met"}},
  };
  for (const auto& row : rows) {
    WaitReport report = kOnTarget;
    row.edit(report);
    const std::string told = story(report, row.spec);
    for (const auto& words : row.words) EXPECT_THAT(told, HasSubstr(words));
    for (const auto& words : row.untrue) EXPECT_THAT(told, Not(HasSubstr(words)));
  }
}

}  // namespace
}  // namespace spate
