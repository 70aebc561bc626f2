#include "local/files/file_errors.h"

#include <gtest/gtest.h>

#include "base/text.h"
#include "sources/types/catalog.h"

namespace spate {
namespace {

constexpr std::string_view kGood = R"(apiVersion: apps/v1
kind: Deployment
metadata: {name: worker}
spec:
  replicas: 1
  template: {spec: {containers: [{name: worker, command: [sleep, '600']}]}}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: worker}
spec:
  scaleTargetRef: {name: worker}
  maxReplicaCount: 5
  triggers: [{type: redis, metadata: {address: 'redis:6379', listName: a}}]
---
apiVersion: keda.sh/v1alpha1
kind: ScaledJob
metadata: {name: report}
spec:
  triggers: [{type: redis, metadata: {address: 'redis:6379', listName: b}, authenticationRef: {name: login}}]
  jobTargetRef:
    backoffLimit: 2
    template: {spec: {containers: [{name: report, command: [sleep, '1']}]}}
---
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata: {name: login}
spec: {secretTargetRef: []}
---
apiVersion: spate.sh/v1alpha1
kind: Schedule
metadata: {name: peak}
spec: {targetRef: {kind: ScaledObject, name: worker}, cron: 0 8 * * *, timeZone: UTC, duration: 1h, floor: 2}
)";

DesiredState state_after(const DesiredState& before, std::string_view text) {
  const auto content = std::make_shared<const ManifestFile>(parse_manifests("/app.yaml", text));
  return next_desired_state(before, {{"/app.yaml", content}}, source_catalog());
}

// Each affected object, with the place of its first error.
std::string summary_of(const DesiredState& desired) {
  const FileErrors errors = sort_errors(desired);
  std::vector<std::string> parts;
  const auto add = [&](std::string_view what, const std::string& object, const std::string& cause) {
    parts.push_back(
        fmt::format("{} {} {}", what, object.substr(object.find('/') + 1), cause.substr(0, cause.find(": "))));
  };
  for (const auto& [manifest, cause] : errors.invalid) add("invalid", manifest->key.name, cause);
  for (const auto& [object, cause] : errors.running.invalid_authentications) add("unauthenticated", object, cause);
  for (const auto& [object, cause] : errors.running.refused_edits) add("refused", object, cause);
  return join(parts, "; ");
}

TEST(FileErrors, BelongToTheObjectsThatTheyAffect) {
  const struct {
    const char* from;
    const char* to;
    const char* at_start;
    const char* as_edit;
  } rows[] = {
      {"maxReplicaCount: 5", "maxReplicaCount: many", "invalid worker /app.yaml:13", "refused worker /app.yaml:13"},
      {"replicas: 1", "replicas: many", "invalid worker /app.yaml:5", "refused worker /app.yaml:5"},
      {"replicas: 1", "minReadySeconds: 5s", "invalid worker /app.yaml:5", "refused worker /app.yaml:5"},
      {"replicas: 1", "strategy: {type: recreate}", "invalid worker /app.yaml:5", "refused worker /app.yaml:5"},
      {"containers: [{name: worker", "terminationGracePeriodSeconds: many, containers: [{name: worker",
       "invalid worker /app.yaml:6", "refused worker /app.yaml:6"},
      {"{name: report, ", "{name: report, workingDir: [a], ", "invalid report /app.yaml:23",
       "refused report /app.yaml:23"},
      {"backoffLimit: 2", "backoffLimit: -1", "invalid report /app.yaml:22", "refused report /app.yaml:22"},
      {"v1alpha1\nkind: ScaledJob", "v1\nkind: ScaledJob", "invalid report /app.yaml:16",
       "refused report /app.yaml:16"},
      {"kind: ScaledJob", "kind: ScaledJbo", "", "refused report /app.yaml:17"},
      {"secretTargetRef: []", "secretTargetRef: 5", "unauthenticated report /app.yaml:28",
       "refused report /app.yaml:28"},
      {"floor: 2", "floor: many", "", ""},
  };
  const DesiredState good = state_after({}, kGood);
  ASSERT_EQ(good.count_errors(), 0);
  for (const auto& row : rows) {
    const std::string text = replace_all(std::string(kGood), row.from, row.to);
    for (const bool is_edit : {false, true}) {
      const DesiredState bad = state_after(is_edit ? good : DesiredState(), text);
      EXPECT_EQ(summary_of(bad), is_edit ? row.as_edit : row.at_start) << row.to;
      EXPECT_EQ(summary_of(state_after(bad, text)), summary_of(bad)) << row.to;
      // An error is a mistake of the files unless an object's state is sure to show it.
      const bool is_shown = summary_of(bad).starts_with("invalid") || summary_of(bad).starts_with("refused");
      EXPECT_EQ(sort_errors(bad).running.mistakes.empty(), is_shown) << row.to;
      EXPECT_EQ(summary_of(state_after(bad, kGood)), "") << row.to;
    }
  }
}

TEST(FileErrors, AnEmptiedFileRefusesTheEditOfAllItsObjects) {
  EXPECT_EQ(summary_of(state_after(state_after({}, kGood), "")), "refused report /app.yaml; refused worker /app.yaml");
}

TEST(FileErrors, AreBoundedInNumber) {
  const std::string triggers = join(std::vector<std::string>(150, "{type: nothing}"), ", ");
  const DesiredState desired =
      state_after({}, replace_all(std::string(kGood), "listName: a}}]", "listName: a}}, " + triggers + "]"));
  const FileErrors errors = sort_errors(desired);
  EXPECT_LE(errors.running.mistakes.size(), 100);
  ASSERT_EQ(errors.invalid.size(), 1);
  EXPECT_TRUE(errors.invalid[0].cause.ends_with(" more")) << errors.invalid[0].cause;
}

}  // namespace
}  // namespace spate
