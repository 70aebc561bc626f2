#include <gmock/gmock.h>

#include <cmath>
#include <random>

#include "base/service_locator.h"
#include "engine/triggers/configure.h"
#include "net/socket/network.h"
#include "sources/kafka/handle.h"
#include "sources/kafka/lag.h"
#include "sources/kafka/login_params.h"
#include "sources/types/catalog.h"
#include "support/queue_text.h"

namespace spate::kafka {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::IsSupersetOf;
using testing::Key;
using testing::Not;

Position at(int32_t id, std::optional<int64_t> committed, int64_t end, int64_t start = 0) {
  return {{"t", id}, committed, start, end};
}

std::vector<Position> lagging(std::initializer_list<int64_t> lags) {
  std::vector<Position> positions;
  for (const int64_t lag : lags) positions.push_back(at(static_cast<int32_t>(positions.size()), 100, 100 + lag));
  return positions;
}

TEST(KafkaLag, FollowsTheRules) {
  const struct {
    const char* name;
    LagRules rules;
    std::vector<Position> positions;
    double sizing, activity;
  } rows[] = {
      {"sums", {}, lagging({4, 0, 7}), 11, 11},
      {"no partitions", {}, {}, 0, 0},
      {"the cap is exact", {}, lagging({13, 13, 13}), 30, 39},
      {"idle consumers lift the cap", {.allow_idle_consumers = true}, lagging({13, 13, 13}), 39, 39},
      {"only lagging partitions", {.limit_to_lagging = true}, lagging({90, 0, 1}), 20, 91},
      {"a commit past the end", {}, lagging({-50, 7}), 7, 7},
      {"latest", {}, {at(0, {}, 500), at(1, {}, 0)}, 2, 2},
      {"earliest", {.from_earliest = true}, {at(0, {}, 1008, 1000)}, 8, 8},
      {"earliest, all expired", {.from_earliest = true}, {at(0, {}, 1000, 1000)}, 0, 0},
      {"zero without a commit", {.from_earliest = true, .zero_without_commit = true}, {at(0, {}, 9)}, 0, 0},
      {"even: 4 of 6", {.even_distribution = true}, lagging({31, 0, 0, 0, 0, 0}), 60, 31},
      {"even: 3 of 6", {.even_distribution = true}, lagging({30, 0, 0, 0, 0, 0}), 30, 30},
      {"even: none", {.even_distribution = true}, lagging({0, 0}), 10, 0},
      {"even: a flood", {.allow_idle_consumers = true, .even_distribution = true}, lagging({900, 0}), 20, 900},
  };
  for (const auto& row : rows) {
    const Lag lag = total_lag(row.rules, row.positions);
    EXPECT_EQ(lag.for_sizing, row.sizing) << row.name;
    EXPECT_EQ(lag.for_activity, row.activity) << row.name;
  }
}

TEST(KafkaLag, NeverAsksForMoreReplicasThanPartitionsNorUnevenOnes) {
  std::mt19937 random(1);
  for (int round = 0; round < 2000; ++round) {
    const LagRules rules{.threshold = 1 + static_cast<int64_t>(random() % 50), .even_distribution = round % 2 == 0};
    std::vector<Position> positions(1 + random() % 24);
    for (auto& position : positions) position = at(0, 0, static_cast<int64_t>(random() % 60));
    const auto replicas =
        static_cast<size_t>(std::ceil(total_lag(rules, positions).for_sizing / static_cast<double>(rules.threshold)));
    ASSERT_LE(replicas, positions.size());
    if (rules.even_distribution) ASSERT_EQ(positions.size() % replicas, 0U);
  }
}

TEST(KafkaLag, APartitionIsStuckAfterAPeriodAndNotAfterAFewQuickReads) {
  StuckPartitions stuck;
  const auto sizing = [&](Duration when, int64_t second_commit) {
    const std::vector positions{at(0, 5, 12), at(1, second_commit, 50)};
    const Lag lag = total_lag({.allow_idle_consumers = true}, positions, stuck.observe(positions, Time(when), 15s));
    EXPECT_EQ(lag.for_activity, 57 - second_commit);
    return lag.for_sizing;
  };
  for (Duration when = 0s; when <= 13s; when += 1s) EXPECT_EQ(sizing(when, 10), 47);
  EXPECT_EQ(sizing(15s, 10), 0);
  EXPECT_EQ(sizing(16s, 11), 39);
  EXPECT_EQ(sizing(20s, 11), 39);
  EXPECT_EQ(sizing(31s, 11), 0);
}

TEST(KafkaLag, TellsTheLagBeforeTheCapAndAfterExclusions) {
  const Lag lag = total_lag({}, lagging({200, 300, 400}), {{"t", 2}});
  EXPECT_EQ(lag.for_sizing, 30);
  EXPECT_EQ(lag.uncapped, 500);
}

TEST(KafkaLag, TellsAWaitTargetOnlyWhatTheOffsetsShow) {
  const std::vector<Position> uncommitted{at(0, 100, 130), at(1, std::nullopt, 50, 10)};
  const struct {
    LagRules rules;
    std::vector<Position> positions;
    std::set<Partition> excluded;
    const char* want;
  } rows[] = {
      {{}, lagging({200, 0, 400}), {}, "600 unfinished, 900 arrived, 3 consumers"},
      {{.allow_idle_consumers = true}, lagging({200, 0}), {}, "200 unfinished, 400 arrived"},
      {{.limit_to_lagging = true}, lagging({200, 0}), {}, "200 unfinished, 400 arrived, 1 consumers"},
      {{}, lagging({200, 0}), {{"t", 1}}, "200 unfinished, 400 arrived, 2 consumers"},
      {{}, lagging({0, 1}), {{"t", 1}}, "0 waiting, 100 arrived, 2 consumers"},
      {{}, uncommitted, {}, "31 unfinished, 130 arrived, 2 consumers"},
      {{.from_earliest = true}, uncommitted, {}, "70 unfinished, 180 arrived, 2 consumers"},
      {{.zero_without_commit = true}, uncommitted, {}, "30 waiting, 130 arrived, 2 consumers"},
  };
  for (const auto& row : rows) {
    ArrivalCounter arrivals;
    const QueueState state = queue_state(row.rules, row.positions, row.excluded, arrivals);
    EXPECT_EQ(queue_text(&state), row.want);
  }
}

TEST(KafkaLag, AnUnknownPartitionAddsNoLagButStillTakesAConsumer) {
  auto positions = lagging({15, 70});
  positions[1].is_known = false;
  EXPECT_EQ(total_lag({}, positions).for_sizing, 15);
  EXPECT_EQ(total_lag({}, positions).for_activity, 15);
}

TEST(KafkaLag, APartitionWithoutACommitIsStuckUntilItGetsOne) {
  StuckPartitions stuck;
  const Position unknown{.partition = {"t", 0}, .is_known = false};
  EXPECT_EQ(stuck.observe({at(0, {}, 9)}, Time(0s), 15s).size(), 0U);
  EXPECT_EQ(stuck.observe({unknown}, Time(5s), 15s).size(), 0U);
  EXPECT_EQ(stuck.observe({at(0, {}, 19)}, Time(15s), 15s).size(), 1U);
  EXPECT_EQ(stuck.observe({at(0, 0, 19)}, Time(16s), 15s).size(), 0U);
}

TEST(KafkaPartitionFilter, TakesListsAndRanges) {
  const auto filter = PartitionFilter::parse("1, 2,10 - 2000000000,").value();
  for (const int id : {1, 2, 10, 999}) EXPECT_TRUE(filter.admits(id)) << id;
  for (const int id : {0, 3, 9}) EXPECT_FALSE(filter.admits(id)) << id;
  for (const auto* text : {"x", "-1", "3-", "5-2", "1-2-3"}) EXPECT_FALSE(PartitionFilter::parse(text)) << text;
}

std::string problems_of(TextMap metadata, const TriggerInputs& inputs) {
  metadata.insert({{"bootstrapServers", "k:9092"}, {"consumerGroup", "g"}});
  Problems problems;
  configure_source(source_catalog(), {.type = "kafka", .metadata = metadata}, inputs, problems);
  return problems.error_text();
}

TEST(KafkaParameters, ContradictionsAreNamed) {
  const struct {
    TextMap metadata, authentication;
    const char* words;
  } rows[] = {
      {{{"bootstrapServers", "PLAINTEXT://k:9092"}}, {}, "bootstrapServers: each must be host:port, not a URL"},
      {{{"bootstrapServers", ","}}, {}, "names no broker"},
      {{{"lagThreshold", "0"}}, {}, "lagThreshold"},
      {{{"topic", "t"}, {"partitionLimitation", "1-x"}}, {}, "partitionLimitation: \"1-x\""},
      {{{"limitToPartitionsWithLag", "true"}}, {}, "limitToPartitionsWithLag: needs a topic"},
      {{{"ensureEvenDistributionOfPartitions", "true"}}, {}, "needs a topic"},
      {{{"topic", "t"}, {"limitToPartitionsWithLag", "true"}, {"allowIdleConsumers", "true"}}, {}, "contradicts"},
      {{{"sasl", "plaintext"}}, {{"username", "u"}}, "password: is required for sasl plaintext"},
      {{{"sasl", "oauthbearer"}}, {{"username", "u"}, {"password", "p"}}, "oauthTokenEndpointUri: is required"},
      {{{"sasl", "oauthbearer"}, {"saslTokenProvider", "aws_msk_iam"}}, {}, "tls: must be enabled"},
      {{{"sasl", "gssapi"}}, {}, "gssapi is not supported"},
      {{}, {{"keytab", "x"}}, "keytab is not supported"},
      {{{"tls", "enable"}}, {{"cert", "x"}}, "cert is given without key"},
  };
  for (const auto& row : rows) {
    EXPECT_THAT(problems_of(row.metadata, {.authentication = row.authentication}), HasSubstr(row.words));
  }
  EXPECT_EQ(problems_of({{"version", "1.0.0"}, {"sasl", "scram_sha512"}}, {.authentication_known = false}), "");
}

struct KafkaSettings : testing::Test {
  KafkaSettings() { services.provide(network); }

  ClusterSettings settings_for(const TextMap& authentication, const std::string& brokers = "b, a:1") {
    LoginParams login;
    Params params;
    login.declare(params);
    const TriggerInputs inputs{.authentication = authentication};
    params.read({{"bootstrapServers", brokers}}, inputs, "trigger");
    login.check(params);
    EXPECT_EQ(params.problems().error_text(), "");
    return login.settings(services);
  }

  EventLoop loop;
  Network network{loop, {}};
  ServiceLocator services{loop};
};

TEST_F(KafkaSettings, AreHandedToTheLibrary) {
  const TextMap user{{"username", "u"}, {"password", "p"}};
  const struct {
    TextMap given, handed;
  } rows[] = {
      {{},
       {{"security.protocol", "plaintext"},
        {"bootstrap.servers", "a:1,b:9092"},
        {"allow.auto.create.topics", "false"},
        {"enable.auto.commit", "false"}}},
      {{{"sasl", "plaintext"}},
       {{"security.protocol", "sasl_plaintext"},
        {"sasl.mechanism", "PLAIN"},
        {"sasl.username", "u"},
        {"sasl.password", "p"}}},
      {{{"sasl", "scram_sha256"}}, {{"sasl.mechanism", "SCRAM-SHA-256"}}},
      {{{"sasl", "scram_sha512"}, {"tls", "enable"}},
       {{"security.protocol", "sasl_ssl"}, {"sasl.mechanism", "SCRAM-SHA-512"}}},
      {{{"sasl", "oauthbearer"}, {"oauthTokenEndpointUri", "http://127.0.0.1:1"}}, {{"sasl.mechanism", "OAUTHBEARER"}}},
      {{{"tls", "enable"}, {"ca", "A"}, {"cert", "C"}, {"key", "K"}, {"keyPassword", "P"}},
       {{"security.protocol", "ssl"},
        {"enable.ssl.certificate.verification", "true"},
        {"ssl.endpoint.identification.algorithm", "https"},
        {"ssl.ca.pem", "A\n"},
        {"ssl.certificate.pem", "C"},
        {"ssl.key.pem", "K"},
        {"ssl.key.password", "P"}}},
  };
  for (auto row : rows) {
    row.given.insert(user.begin(), user.end());
    const TextMap handed = library_properties(settings_for(row.given), {});
    EXPECT_THAT(handed, IsSupersetOf(row.handed));
    if (!row.given.contains("sasl") || row.given["sasl"] == "oauthbearer") {
      EXPECT_THAT(handed, Not(Contains(Key("sasl.password"))));
    }
  }
}

TEST_F(KafkaSettings, ShareAClientOnlyWithEqualCredentials) {
  const TextMap login{{"sasl", "plaintext"}, {"username", "u"}, {"password", "p"}};
  const std::string key = settings_for(login).fingerprint();
  EXPECT_EQ(settings_for(login, "a:1,b:9092").fingerprint(), key);
  for (TextMap changed : {TextMap{{"password", "q"}}, {{"username", "v"}}, {{"tls", "enable"}}, {{"sasl", "none"}}}) {
    changed.insert(login.begin(), login.end());
    EXPECT_NE(settings_for(changed).fingerprint(), key);
  }
}

TEST(KafkaTrouble, IsToldInWordsThatDoNotChange) {
  const std::pair<const char*, const char*> rows[] = {
      {"k:9092/bootstrap: Connect to ipv4#10.0.0.1:9092 failed: Connection refused (after 0ms in state CONNECT)",
       "connection refused"},
      {"GroupCoordinator: k:9092: Connect to ipv4#10.0.0.2:9092 failed: Connection refused (after 3ms in state "
       "CONNECT)",
       "connection refused"},
      {"sasl_ssl://k:9092/1: SASL authentication error: bad password (after 305ms in state AUTH_REQ, 1 identical "
       "error(s) suppressed)",
       "SASL authentication error: bad password"},
      {"k:9092/bootstrap: Disconnected while requesting ApiVersion: might be caused by incorrect security.protocol",
       "the server closed the connection without a reply; if this is a TLS listener, enable tls"},
      {"k:9092/1: Disconnected (after 600000ms in state UP)", "the server closed the connection"},
      {"k:9092/1: Receive failed: Connection reset by peer (after 1ms in state UP)",
       "the server closed the connection"},
  };
  for (const auto& [report, cause] : rows) EXPECT_EQ(stable_cause(report), cause);
}

}  // namespace
}  // namespace spate::kafka
