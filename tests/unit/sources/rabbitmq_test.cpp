#include <gmock/gmock.h>

#include <random>
#include <tuple>

#include "engine/triggers/configure.h"
#include "sources/rabbitmq/consumers.h"
#include "sources/rabbitmq/management.h"
#include "sources/types/catalog.h"

namespace spate::rabbitmq {
namespace {

using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

TEST(RabbitMqModes, MeasureAndActivate) {
  const struct {
    const char* mode;
    QueueStats stats;
    Measure want;
  } rows[] = {
      {"QueueLength", {3, 9, 9}, {3, true}},
      {"QueueLength", {2, 9, 9}, {2, false}},
      {"MessageRate", {0, 2.5, 0}, {2.5, true}},
      {"MessageRate", {3, 0, 0}, {0, true}},
      {"DeliverGetRate", {50, 9, 1}, {1, false}},
      {"PublishedToDeliveredRatio", {0, 12, 4}, {3, true}},
      {"PublishedToDeliveredRatio", {0, 12, 0}, {.value = 2, .active = true, .stalled = true}},
      {"PublishedToDeliveredRatio", {50, 0, 0}, {0, false}},
      {"ExpectedQueueConsumptionTime", {100, 15, 5}, {22, true}},
      {"ExpectedQueueConsumptionTime", {1, 0, 0}, {.value = 2, .active = true, .stalled = true}},
      {"ExpectedQueueConsumptionTime", {0, 0, 0}, {0, false}},
  };
  for (const auto& row : rows) {
    EXPECT_EQ(measure(row.mode, row.stats, /*activation=*/2), row.want) << row.mode << " " << row.stats.messages;
  }
}

TEST(RabbitMqModes, MergeEachFieldByItself) {
  const std::vector<QueueStats> queues{{7, 1, 4}, {2, 2, 1}};
  EXPECT_EQ(merge(queues, "sum"), (QueueStats{9, 3, 5}));
  EXPECT_EQ(merge(queues, "max"), (QueueStats{7, 2, 4}));
  EXPECT_EQ(merge(queues, "avg"), (QueueStats{4, 1.5, 2.5}));
  EXPECT_EQ(merge({}, "avg"), QueueStats{});
}

TEST(RabbitMqHost, GivesTheManagementPath) {
  const struct {
    const char *host, *vhost_name, *path;
  } rows[] = {
      {"http://h:15672", "", "/api/queues/%2F/a%20b%2Fc"},
      {"http://h:15672/", "", "/api/queues/%2F/a%20b%2Fc"},
      {"http://h:15672//", "", "/api/queues/%2F/a%20b%2Fc"},
      {"http://h:15672/%2f", "", "/api/queues/%2F/a%20b%2Fc"},
      {"http://h:15672/shop", "", "/api/queues/shop/a%20b%2Fc"},
      {"https://h/rabbit/", "", "/rabbit/api/queues/%2F/a%20b%2Fc"},
      {"https://h/rabbit/shop", "x y", "/rabbit/api/queues/x%20y/a%20b%2Fc"},
  };
  for (const auto& row : rows) {
    EXPECT_EQ(management_url(parse_host(row.host, row.vhost_name).value(), {.queue = "a b/c"}).path, row.path)
        << row.host;
  }
}

TEST(RabbitMqHost, GivesTheAmqpEndpoint) {
  const std::pair<const char*, const char*> rows[] = {
      {"amqp://h", "guest:guest h:5672 /"},
      {"amqp://u:p%40@h:1/", "u:p@ h:1 /"},
      {"amqp://h//", "guest:guest h:5672 /"},
      {"amqp://h/a/b%20c?heartbeat=5", "guest:guest h:5672 a/b c"},
      {"amqps://u:p@h/%2F", "u:p h:5671 / tls"},
      {"amqps://h", "guest:guest h:5671 / tls external"},
      {"amqps://u:p@h?auth_mechanism=external", "u:p h:5671 / tls external"},
  };
  for (const auto& [text, want] : rows) {
    const auto to = amqp_endpoint(parse_host(text, "").value(), {.certificate = "C"}).value();
    EXPECT_EQ(fmt::format("{}:{} {} {}{}{}", to.user, to.password.reveal(), to.address.text(), to.vhost,
                          to.tls ? " tls" : "", to.by_certificate ? " external" : ""),
              want);
  }
}

TEST(RabbitMqParameters, ContradictionsAreNamedAndNoPasswordIsShown) {
  const struct {
    TextMap metadata, authentication;
    const char* words;
  } rows[] = {
      {{{"host", "u:s3cret@h:5672"}}, {}, "host: must"},
      {{{"host", "amqp://u:1/s3cret@h"}}, {}, "%2F"},
      {{{"host", "amqps://h?keyfile=/etc/key"}}, {}, "has keyfile"},
      {{{"protocol", "http"}}, {}, "protocol: is http, but host begins with amqp://"},
      {{{"mode", "MessageRate"}, {"value", "1"}}, {}, "mode: needs the management API"},
      {{{"useRegex", "true"}}, {}, "useRegex: needs the management API"},
      {{}, {{"oauthTokenURI", "http://t"}, {"clientID", "c"}}, "oauthTokenURI: needs the management API"},
      {{{"mode", "QueueLength"}}, {}, "value: is required with mode"},
      {{{"value", "5"}}, {}, "mode: is required with value"},
      {{{"queueLength", "5"}, {"value", "5"}}, {}, "queueLength: cannot be mixed"},
      {{{"queueName", std::string(256, 'q')}}, {}, "255 bytes"},
      {{}, {{"password", "s3cret"}}, "password is given without username"},
  };
  for (auto row : rows) {
    row.metadata.insert({{"host", "amqp://u:s3cret@h"}, {"queueName", "q"}});
    Problems problems;
    configure_source(source_catalog(), {.type = "rabbitmq", .metadata = row.metadata},
                     {.authentication = row.authentication}, problems);
    EXPECT_THAT(problems.error_text(), HasSubstr(row.words));
    EXPECT_THAT(problems.error_text(), Not(HasSubstr("s3cret")));
  }
}

// queue.declare-ok on channel 3: queue "q", 258 messages, 1 consumer.
const std::string kDeclared("\1\0\3\0\0\0\16\0\62\0\13\1q\0\0\1\2\0\0\0\1\xCE", 22);

// A content header on channel 1, for a body of 3 bytes, with the header k=v.
const std::string kContentHeader("\2\0\1\0\0\0\32\0\74\0\0\0\0\0\0\0\0\0\3\40\0\0\0\0\10\1kS\0\0\0\1v\xCE", 34);

amqp::Frame frame_in(std::string bytes) { return amqp::take_frame(bytes).value().value(); }
amqp::Frame body(std::string text) { return {.method = amqp::Method::body, .text = std::move(text)}; }

TEST(AmqpMessages, ArePutTogetherFromTheirFrames) {
  amqp::MessageAssembler assembler;
  EXPECT_FALSE(assembler.add(frame_in(kContentHeader)).value());
  EXPECT_FALSE(assembler.add(body("ab")).value());
  const amqp::Message message = assembler.add(body("c")).value().value();
  EXPECT_EQ(message.body, "abc");
  EXPECT_THAT(message.headers, testing::ElementsAre(testing::Pair("k", "v")));

  std::string published = amqp::encode_publish(1, "exchange", "{}", 2s);
  EXPECT_EQ(amqp::take_frame(published).value().value().method, amqp::Method::other);
  EXPECT_FALSE(assembler.add(amqp::take_frame(published).value().value()).value());
  EXPECT_EQ(assembler.add(frame_in(published)).value().value().body, "{}");
}

TEST(AmqpMessages, MustHaveTheAnnouncedSizeAndNoMoreThanEightMebibytes) {
  EXPECT_TRUE(failed_with(amqp::MessageAssembler().add(body("a")), ErrorKind::malformed_reply));
  for (const auto& second : {body("abcd"), frame_in(kContentHeader)}) {
    amqp::MessageAssembler assembler;
    ASSERT_TRUE(assembler.add(frame_in(kContentHeader)));
    EXPECT_TRUE(failed_with(assembler.add(second), ErrorKind::malformed_reply));
  }
  const amqp::Frame huge{.method = amqp::Method::header, .body_size = (8 << 20) + 1};
  EXPECT_TRUE(failed_with(amqp::MessageAssembler().add(huge), ErrorKind::too_large));
}

TEST(AmqpFrames, TellARefusalFromAMissingQueue) {
  // channel.close with the reply codes 403 and 404.
  std::string closed("\1\0\1\0\0\0\15\0\24\0\50\1\x93\2no\0\62\0\12\xCE", 21);
  EXPECT_EQ(amqp::error_of(frame_in(closed)).kind, ErrorKind::denied);
  closed[12] = '\x94';
  EXPECT_EQ(amqp::error_of(frame_in(closed)).kind, ErrorKind::not_found);
}

TEST(AmqpFrames, AreTakenOnlyWhenWhole) {
  std::string buffer;
  for (const char byte : kDeclared) {
    ASSERT_FALSE(amqp::take_frame(buffer).value());
    buffer += byte;
  }
  buffer += amqp::encode_heartbeat();
  const auto frame = amqp::take_frame(buffer).value().value();
  EXPECT_EQ(std::tuple(frame.method, frame.channel, frame.queue.messages, frame.queue.consumers),
            std::tuple(amqp::Method::declared, 3, 258U, 1U));
  EXPECT_EQ(amqp::take_frame(buffer).value().value().method, amqp::Method::other);
  EXPECT_EQ(buffer, "");
}

TEST(AmqpFrames, RefuseOtherProtocolsAndHugeSizes) {
  std::string http = "HTTP/1.1 400 Bad Request";
  EXPECT_THAT(amqp::take_frame(http).error().message, StartsWith("the server does not speak AMQP"));
  std::string huge("\1\0\0\xFF\xFF\xFF\xFF", 7);
  EXPECT_THAT(amqp::take_frame(huge).error().message, HasSubstr("more than 8192 bytes"));
}

TEST(AmqpFrames, DamageIsAnErrorOrAFrameAndConsumesNothingOtherwise) {
  std::mt19937 random(1);
  const std::string samples[] = {kDeclared, kContentHeader, amqp::encode_login({.user = "u"}).value()};
  for (int round = 0; round < 5000; ++round) {
    std::string buffer = samples[round % 3];
    for (int hits = 0; hits < 2; ++hits) buffer[random() % buffer.size()] = static_cast<char>(random());
    const size_t before = buffer.size();
    const auto frame = amqp::take_frame(buffer);
    ASSERT_EQ(buffer.size() < before, frame && frame->has_value());
  }
}

// Consumer "a" has one unacknowledged message and "b" has none. A third consumes another queue.
ConsumerListing listing(int64_t unacknowledged, int64_t acknowledged) {
  constexpr const char* kConsumers = R"([
    {"consumer_tag": "a", "queue": {"name": "q"},
     "channel_details": {"name": "1", "connection_name": "c", "peer_host": "10.0.0.1"}},
    {"consumer_tag": "b", "queue": {"name": "q"}, "channel_details": {"name": "2"}},
    {"consumer_tag": "c", "queue": {"name": "other"}, "channel_details": {"name": "1"}}])";
  const Json busy = Json::object(
      {{"name", "1"}, {"messages_unacknowledged", 1}, {"message_stats", Json::object({{"ack", acknowledged}})}});
  return {.queues = {{"q", {unacknowledged, acknowledged}}},
          .consumers = Json::parse(kConsumers).value(),
          .channels = Json::array({busy, Json::object({{"name", "2"}})}),
          .connections = Json::array({Json::object({{"name", "c"}, {"user_provided_name", "pod-1"}})})};
}

std::string text_of(const std::vector<Worker>& workers) {
  std::string text;
  for (const Worker& worker : workers) {
    text += fmt::format("{}|{}|{};", worker.name, worker.ip,
                        worker.busy ? std::to_string(worker.busy_for.value() / 1s) : "idle");
  }
  return text;
}

TEST(RabbitMqConsumers, AreBusySinceTheirLastAcknowledgement) {
  ConsumerTracker tracker;
  EXPECT_EQ(text_of(tracker.update(listing(1, 7), Time(0s))), "a pod-1|10.0.0.1|0;b ||idle;");
  EXPECT_EQ(text_of(tracker.update(listing(1, 7), Time(60s))), "a pod-1|10.0.0.1|55;b ||idle;");
  EXPECT_EQ(text_of(tracker.update(listing(1, 8), Time(65s))), "a pod-1|10.0.0.1|0;b ||idle;");
}

TEST(RabbitMqConsumers, NoneIsIdleWhileAMessageIsUnaccountedFor) {
  ConsumerTracker tracker;
  EXPECT_EQ(text_of(tracker.update(listing(2, 7), Time(0s))), "a pod-1|10.0.0.1|0;||0;");
  ConsumerListing hidden = listing(1, 7);
  hidden.channels = Json();
  EXPECT_EQ(text_of(tracker.update(hidden, Time(20s))), "||15;");
}

}  // namespace
}  // namespace spate::rabbitmq
