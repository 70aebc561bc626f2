#include "local/files/edit_safety.h"

#include <gtest/gtest.h>

#include "base/text.h"
#include "sources/types/catalog.h"

namespace spate {
namespace {

const std::vector<std::string> kDocuments{R"(apiVersion: apps/v1
kind: Deployment
metadata: {name: worker}
spec:
  template:
    spec:
      containers:
      - name: worker
        image: one
        command:
        - sleep
        - '600'
      terminationGracePeriodSeconds: 600
  replicas: 20
)",
                                          R"(apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: worker, annotations: {team: shop, spate.sh/target-wait: 1m30s}}
spec:
  scaleTargetRef: {name: worker}
  triggers:
  - {type: redis, metadata: {address: 'redis:6379', listName: a}}
  - {type: redis, metadata: {address: 'redis:6379', listName: b}}
  minReplicaCount: 10
  maxReplicaCount: 50
)",
                                          R"(apiVersion: keda.sh/v1alpha1
kind: ScaledJob
metadata: {name: report}
spec:
  triggers: [{type: redis, metadata: {address: 'redis:6379', listName: c}}]
  jobTargetRef:
    template: {spec: {containers: [{name: report, command: [sleep, '1']}]}}
    backoffLimit: 12
  successfulJobsHistoryLimit: 30
)",
                                          R"(apiVersion: spate.sh/v1alpha1
kind: Schedule
metadata: {name: peak}
spec:
  targetRef: {kind: ScaledObject, name: worker}
  cron: 0 8 * * *
  timeZone: UTC
  duration: 1h30m
  floor: 25
)",
                                          R"(apiVersion: v1
kind: Secret
metadata: {name: keys}
stringData:
  token: first
  key: |
    one
    two
)"};
const std::string kWhole = join(kDocuments, "---\n");

std::vector<LoadedFile> files_of(const std::string& text) {
  return {{"app.yaml", std::make_shared<const ManifestFile>(parse_manifests("app.yaml", text)), text.ends_with('\n')}};
}

std::map<ObjectKey, Json> objects_of(const spate::DesiredState& desired) {
  std::map<ObjectKey, Json> objects;
  for (const Manifest& manifest : desired.manifests) objects[manifest.key] = manifest.json;
  return objects;
}

TEST(EditSafety, AFileThatIsCutShortWaitsOrChangesNothing) {
  std::vector<std::string> documents = kDocuments;
  // The objects after a cut are missing, which alone makes it wait. So each object in turn is the last, and is cut.
  for (size_t turn = 0; turn < documents.size(); ++turn) {
    std::ranges::rotate(documents, documents.begin() + 1);
    const std::string text = join(documents, "---\n");
    const spate::DesiredState before = next_desired_state({}, files_of(text), source_catalog());
    ASSERT_EQ(before.manifests.size(), documents.size()) << before.problems.front().text();
    for (size_t size = text.rfind("---"); size < text.size(); ++size) {
      // The cuts that most often leave a valid manifest: between two lines, and just before the end of a value.
      if (!text.substr(size - 1, 3).contains('\n')) continue;
      const auto files = files_of(text.substr(0, size));
      const spate::DesiredState next = next_desired_state(before, files, source_catalog());
      EXPECT_TRUE(find_risky_edit(before, next, files) || objects_of(next) == objects_of(before))
          << text.substr(0, size);
    }
  }
}

TEST(EditSafety, OnlyAnEditThatCouldStopWorkWaits) {
  const std::string second_trigger = "  - {type: redis, metadata: {address: 'redis:6379', listName: b}}\n";
  const std::string other_app = replace_all(kDocuments[0] + "---\n" + kDocuments[1], "worker", "other");
  const std::string other_schedule = replace_all(kDocuments[3], "peak", "other");
  const auto before_secret = [](const std::string& added) { return added + "---\napiVersion: v1\n"; };
  const struct {
    std::string from;
    std::string to;
    const char* waits_for;  // The kind of the object, if it waits.
  } rows[] = {
      {"image: one", "image: two", ""},
      {"replicas: 20", "replicas: 2", ""},
      {"PeriodSeconds: 600", "PeriodSeconds: 900", ""},
      {"PeriodSeconds: 600", "PeriodSeconds: 60", "Deployment"},
      {"- '600'", "- '900'", "Deployment"},
      {"maxReplicaCount: 50", "maxReplicaCount: 60", ""},
      {"maxReplicaCount: 50", "maxReplicaCount: 40", "ScaledObject"},
      {"  maxReplicaCount: 50\n", "", "ScaledObject"},
      {"minReplicaCount: 10", "minReplicaCount: 11", ""},
      {"minReplicaCount: 10", "minReplicaCount: 10\n  cooldownPeriod: 6", "ScaledObject"},
      {"team: shop", "team: shop, autoscaling.keda.sh/paused: 'true'", ""},
      {"team: shop", "team: shop, autoscaling.keda.sh/paused-replicas: '1'", "ScaledObject"},
      {"minReplicaCount: 10", "minReplicaCount: 10\n  cooldownPeriod: 600", ""},
      {"target-wait: 1m30s", "target-wait: 1m", ""},
      {"target-wait: 1m30s", "target-wait: 2m", "ScaledObject"},
      {"target-wait: 1m30s", "target-wait: 1m30s, spate.sh/item-time: 1s", "ScaledObject"},
      {", spate.sh/target-wait: 1m30s", "", "ScaledObject"},
      {second_trigger, second_trigger + replace_all(second_trigger, "b}", "z}"), ""},
      {second_trigger, "", "ScaledObject"},
      {"HistoryLimit: 30", "HistoryLimit: 30\n  maxReplicaCount: 3", ""},
      {"backoffLimit: 12", "backoffLimit: 13", "ScaledJob"},
      {"floor: 25", "floor: 26", ""},
      {"floor: 25", "floor: 24", "Schedule"},
      {"token: first", "token: second", ""},
      {"    two\n", "    three\n", "Secret"},
      {"apiVersion: v1\n", before_secret(other_app), ""},
      {"apiVersion: v1\n", before_secret(other_schedule), ""},
      {"apiVersion: v1\n", before_secret(replace_all(other_schedule, "floor", "ceiling")), "Schedule"},
      {"    two\n", "    two\n---\n" + replace_all(kDocuments[4], "keys", "other"), "Secret"},
  };
  const spate::DesiredState before = next_desired_state({}, files_of(kWhole), source_catalog());
  for (const auto& row : rows) {
    const auto files = files_of(replace_all(kWhole, row.from, row.to));
    const spate::DesiredState next = next_desired_state(before, files, source_catalog());
    EXPECT_TRUE(objects_of(next) != objects_of(before)) << row.to;
    EXPECT_EQ(find_risky_edit(before, next, files).value_or(ObjectKey()).kind, row.waits_for) << row.to;
  }
}

TEST(EditSafety, OnlyASaveOfTheSameObjectsOrOfOtherValuesCountsAsStandingStill) {
  const auto is_written_on = [](const std::string& text) {
    return is_still_being_written(files_of(kWhole), files_of(text));
  };
  EXPECT_FALSE(is_written_on(kWhole));
  EXPECT_FALSE(is_written_on(replace_all(kWhole, "first", "second")));
  EXPECT_TRUE(is_written_on(kWhole + "    three\n"));
  EXPECT_TRUE(is_written_on(kWhole + "  more: keys\n"));
  EXPECT_TRUE(is_written_on(kWhole + "---\nkind: [\n"));
  EXPECT_TRUE(is_written_on(replace_all(kWhole, "replicas: 20", "replicas: 21")));
}

}  // namespace
}  // namespace spate
