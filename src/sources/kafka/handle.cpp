// The only file that calls librdkafka. It turns the library's C API into Handle's functions.

#include "sources/kafka/handle.h"

#include <librdkafka/rdkafka.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <bit>
#include <cerrno>
#include <cstring>
#include <tuple>

#include "base/text.h"
#include "sources/libraries/loaded_library.h"
#include "sources/libraries/pem_files.h"

namespace spate::kafka {
namespace {

LoadedLibrary library("librdkafka.so.1", "librdkafka1");
SPATE_LOADED(library, rd_kafka_AdminOptions_destroy);
SPATE_LOADED(library, rd_kafka_AdminOptions_new);
SPATE_LOADED(library, rd_kafka_AdminOptions_set_opaque);
SPATE_LOADED(library, rd_kafka_AdminOptions_set_request_timeout);
SPATE_LOADED(library, rd_kafka_conf_destroy);
SPATE_LOADED(library, rd_kafka_conf_new);
SPATE_LOADED(library, rd_kafka_conf_set);
SPATE_LOADED(library, rd_kafka_conf_set_connect_cb);
SPATE_LOADED(library, rd_kafka_conf_set_events);
SPATE_LOADED(library, rd_kafka_conf_set_log_cb);
SPATE_LOADED(library, rd_kafka_conf_set_opaque);
SPATE_LOADED(library, rd_kafka_destroy_flags);
SPATE_LOADED(library, rd_kafka_err2str);
SPATE_LOADED(library, rd_kafka_event_destroy);
SPATE_LOADED(library, rd_kafka_event_error);
SPATE_LOADED(library, rd_kafka_event_error_string);
SPATE_LOADED(library, rd_kafka_event_ListConsumerGroupOffsets_result);
SPATE_LOADED(library, rd_kafka_event_opaque);
SPATE_LOADED(library, rd_kafka_event_type);
SPATE_LOADED(library, rd_kafka_group_result_partitions);
SPATE_LOADED(library, rd_kafka_ListConsumerGroupOffsets);
SPATE_LOADED(library, rd_kafka_ListConsumerGroupOffsets_destroy);
SPATE_LOADED(library, rd_kafka_ListConsumerGroupOffsets_new);
SPATE_LOADED(library, rd_kafka_ListConsumerGroupOffsets_result_groups);
SPATE_LOADED(library, rd_kafka_metadata);
SPATE_LOADED(library, rd_kafka_metadata_destroy);
SPATE_LOADED(library, rd_kafka_new);
SPATE_LOADED(library, rd_kafka_oauthbearer_set_token);
SPATE_LOADED(library, rd_kafka_offsets_for_times);
SPATE_LOADED(library, rd_kafka_queue_destroy);
SPATE_LOADED(library, rd_kafka_queue_get_main);
SPATE_LOADED(library, rd_kafka_queue_io_event_enable);
SPATE_LOADED(library, rd_kafka_queue_poll);
SPATE_LOADED(library, rd_kafka_topic_partition_list_add);
SPATE_LOADED(library, rd_kafka_topic_partition_list_destroy);
SPATE_LOADED(library, rd_kafka_topic_partition_list_new);
SPATE_LOADED(library, rd_kafka_version);
SPATE_LOADED(library, rd_kafka_version_str);

// Before 2.6.1, librdkafka sends its part of the SCRAM nonce twice. Kafka 3 accepts that, but Kafka 4 does not.
constexpr int kFirstVersionWithRightNonce = 0x02060100;

constexpr int kCallTimeoutMs = std::chrono::duration_cast<std::chrono::milliseconds>(kCallTimeout).count();

using ErrorText = std::array<char, 512>;

std::unexpected<ErrorCode> failure(int code) { return std::unexpected(ErrorCode{code}); }

Owned<rd_kafka_topic_partition_list_t> list_of(std::span<const Partition> partitions, int64_t offset) {
  Owned<rd_kafka_topic_partition_list_t> list(rd_kafka_topic_partition_list_new(static_cast<int>(partitions.size())),
                                              rd_kafka_topic_partition_list_destroy);
  for (const auto& partition : partitions) {
    rd_kafka_topic_partition_list_add(list.get(), partition.topic.c_str(), partition.id)->offset = offset;
  }
  return list;
}

// Marks a broker that `admits` refused. connect() itself never returns this errno.
constexpr int kNotAdmitted = EKEYREJECTED;

int connect_if_admitted(int fd, const sockaddr* ip, int size, const char* broker, void* admits) {
  const auto address = parse_address(broker);
  if (!address || !(*static_cast<decltype(ClusterSettings::admits)*>(admits))(*address)) return kNotAdmitted;
  return connect(fd, ip, size) == 0 || errno == EINPROGRESS ? 0 : errno;
}

// librdkafka's words depend on the call that noticed it, and suggest settings that a trigger does not have.
bool is_hang_up(std::string_view report) {
  if (report.contains("SASL") && report.contains("authentication error")) return false;
  return report.contains(": Disconnected") || report.contains("Broker transport failure") ||
         report.contains(std::strerror(ECONNRESET)) || report.contains(std::strerror(EPIPE));
}

Error setup_error(std::string_view report) {
  if (report.contains("ssl.ca.pem")) return {"the CA certificate is not in PEM form"};
  if (report.contains("ssl.certificate")) return {"the client certificate is not in PEM form"};
  if (report.contains("ssl.key.pem") || report.contains("Private key")) {
    return {"the client key is not in PEM form, does not match the certificate, or its password is wrong"};
  }
  return {"cannot set up the Kafka client: " + printable(report)};
}

KafkaResult<OffsetResults> commits_in(rd_kafka_event_t* event) {
  if (const auto code = rd_kafka_event_error(event)) return failure(code);
  size_t count = 0;
  const auto** groups =
      rd_kafka_ListConsumerGroupOffsets_result_groups(rd_kafka_event_ListConsumerGroupOffsets_result(event), &count);
  const auto* list = count == 1 ? rd_kafka_group_result_partitions(groups[0]) : nullptr;
  if (list == nullptr) return failure(RD_KAFKA_RESP_ERR__BAD_MSG);
  OffsetResults commits;
  for (const auto& item : std::span(list->elems, list->cnt)) {
    commits[{item.topic, item.partition}] = item.err == 0 ? KafkaResult<int64_t>(item.offset) : failure(item.err);
  }
  return commits;
}

}  // namespace

Result<> load_library() { return library.load(); }

ErrorCode ErrorCode::timeout() { return {RD_KAFKA_RESP_ERR__TIMED_OUT}; }

ErrorCode ErrorCode::left_out() { return {RD_KAFKA_RESP_ERR__PARTIAL}; }

bool ErrorCode::is_from_broker() const { return code > 0 || code == RD_KAFKA_RESP_ERR_UNKNOWN; }

bool ErrorCode::covers_a_topic() const { return code == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED; }

bool ErrorCode::is_unanswered() const {
  return code == RD_KAFKA_RESP_ERR__TIMED_OUT || code == RD_KAFKA_RESP_ERR__TIMED_OUT_QUEUE ||
         code == RD_KAFKA_RESP_ERR__TRANSPORT || code == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN ||
         code == RD_KAFKA_RESP_ERR_REQUEST_TIMED_OUT;
}

bool ErrorCode::means_leader_moved() const {
  return code == RD_KAFKA_RESP_ERR_NOT_LEADER_FOR_PARTITION || code == RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE;
}

bool ErrorCode::means_coordinator_moved() const {
  return code == RD_KAFKA_RESP_ERR_NOT_COORDINATOR || code == RD_KAFKA_RESP_ERR_COORDINATOR_NOT_AVAILABLE;
}

std::string ErrorCode::text() const {
  if (code == left_out().code) return "the broker's reply has no offset";
  const std::string_view words = rd_kafka_err2str(static_cast<rd_kafka_resp_err_t>(code));
  const size_t origin = words.find(": ");
  return to_lower(origin == std::string_view::npos ? words : words.substr(origin + 2));
}

// The report reads "<broker>: <what failed>: <why> (after 3ms in state …)".
std::string stable_cause(std::string_view report) {
  report = report.substr(0, report.find(" (after "));
  if (is_hang_up(report)) {
    std::string_view hint;
    if (report.contains("ApiVersion")) hint = " without a reply; if this is a TLS listener, enable tls";
    if (report.contains("require SASL")) hint = "; it may want a SASL login";
    if (report.contains("SSL handshake")) hint = " in the TLS handshake; is this its TLS listener?";
    return fmt::format("the server closed the connection{}", hint);
  }
  if (const size_t broker = report.find(": "); broker != std::string_view::npos) report.remove_prefix(broker + 2);
  if (report.starts_with("GroupCoordinator") || (report.contains(": ") && report.find(' ') > report.find(": "))) {
    report.remove_prefix(report.find(": ") + 2);
  }
  if (report.ends_with(std::strerror(kNotAdmitted))) {
    return "the cluster advertises a broker outside AWS, where spate's own identity needs --allow-identity-host";
  }
  if (report.starts_with("Connect to ") || report.starts_with("Failed to connect to ")) {
    return to_lower(report.substr(report.rfind(": ") + 2));
  }
  if (report.contains("certificate verify failed")) return "the server's certificate is not trusted";
  return printable(report, 300);
}

Handle::Handle() : event_fd_(eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC)) {}

Handle::~Handle() {
  if (kafka_ != nullptr) {
    rd_kafka_queue_destroy(events_);
    rd_kafka_destroy_flags(kafka_, RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE);
  }
  close(event_fd_);
}

Result<> Handle::open(const ClusterSettings& cluster, const NetworkSettings& network, const std::string& any_group) {
  TextMap properties = library_properties(cluster, network);
  // Without a group of its own, librdkafka 2.0 crashes when a broker answers that it is no longer a coordinator.
  properties["group.id"] = any_group;
  // Given as text, only the first certificate of a chain would be used, so pass the chain as a file.
  std::optional<MemoryFile> chain;
  if (const auto pem = properties.extract("ssl.certificate.pem")) {
    properties["ssl.certificate.location"] = chain.emplace(pem.mapped()).path();
  }
  ErrorText error{};
  Owned<rd_kafka_conf_t> conf(rd_kafka_conf_new(), rd_kafka_conf_destroy);
  rd_kafka_conf_set_log_cb(conf.get(), nullptr);
  rd_kafka_conf_set_events(conf.get(), RD_KAFKA_EVENT_ERROR | RD_KAFKA_EVENT_OAUTHBEARER_TOKEN_REFRESH);
  admits_ = cluster.admits;
  rd_kafka_conf_set_opaque(conf.get(), &admits_);
  if (admits_) rd_kafka_conf_set_connect_cb(conf.get(), connect_if_admitted);
  for (const auto& [name, value] : properties) {
    if (rd_kafka_conf_set(conf.get(), name.c_str(), value.c_str(), nullptr, 0) != RD_KAFKA_CONF_OK) {
      return fail("librdkafka refuses the value of {}", name);
    }
  }
  // Newer versions would send client metrics to the broker. Older versions reject this setting, which is harmless.
  rd_kafka_conf_set(conf.get(), "enable.metrics.push", "false", nullptr, 0);
  repeats_scram_nonce_ = cluster.mechanism.starts_with("SCRAM") && rd_kafka_version() < kFirstVersionWithRightNonce;
  kafka_ = rd_kafka_new(RD_KAFKA_CONSUMER, conf.get(), error.data(), error.size());
  if (kafka_ == nullptr) return fail(setup_error(error.data()));
  std::ignore = conf.release();
  events_ = rd_kafka_queue_get_main(kafka_);
  const uint64_t one = 1;
  rd_kafka_queue_io_event_enable(events_, event_fd_, &one, sizeof one);
  return {};
}

// Asks for all topics: one request serves every trigger, and it cannot make a broker auto-create a topic.
KafkaResult<Leaders> Handle::leaders() const {
  const rd_kafka_metadata_t* metadata = nullptr;
  if (const auto code = rd_kafka_metadata(kafka_, 1, nullptr, &metadata, kCallTimeoutMs)) return failure(code);
  const Owned<const rd_kafka_metadata_t> owned(metadata, rd_kafka_metadata_destroy);
  Leaders leaders;
  for (const auto& topic : std::span(metadata->topics, metadata->topic_cnt)) {
    auto& entry = leaders[topic.topic];
    for (const auto& partition : std::span(topic.partitions, topic.partition_cnt)) {
      entry->emplace(partition.id, partition.leader);
    }
    if (topic.err != 0) entry = failure(topic.err);
  }
  return leaders;
}

KafkaResult<OffsetResults> Handle::log_offsets(LogEdge edge, std::span<const Partition> partitions) const {
  const auto list = list_of(partitions, edge == LogEdge::start ? RD_KAFKA_OFFSET_BEGINNING : RD_KAFKA_OFFSET_END);
  if (const auto code = rd_kafka_offsets_for_times(kafka_, list.get(), kCallTimeoutMs)) return failure(code);
  OffsetResults answers;
  for (const auto& item : std::span(list->elems, list->cnt)) {
    // A partition that the reply omits keeps the negative offset from the request.
    const int code = item.err == 0 && item.offset < 0 ? ErrorCode::left_out().code : item.err;
    answers[{item.topic, item.partition}] = code == 0 ? KafkaResult<int64_t>(item.offset) : failure(code);
  }
  return answers;
}

Result<> Handle::set_token(const Secret& token, const TextMap& extensions, WallTime now) const {
  std::vector<const char*> words;
  for (const auto& [name, value] : extensions) words.insert(words.end(), {name.c_str(), value.c_str()});
  // The lifetime only schedules librdkafka's refresh events. The caller renews the token.
  const auto until = std::chrono::duration_cast<std::chrono::milliseconds>((now + 1h).time_since_epoch());
  ErrorText error{};
  if (rd_kafka_oauthbearer_set_token(kafka_, token.reveal().c_str(), until.count(), "spate", words.data(), words.size(),
                                     error.data(), error.size()) != 0) {
    return fail("the token or oauthExtensions holds a character that SASL does not allow");
  }
  return {};
}

void Handle::request_commits(uintptr_t request, const std::string& group, const Partitions& partitions) const {
  const Owned<rd_kafka_AdminOptions_t> options(
      rd_kafka_AdminOptions_new(kafka_, RD_KAFKA_ADMIN_OP_LISTCONSUMERGROUPOFFSETS), rd_kafka_AdminOptions_destroy);
  rd_kafka_AdminOptions_set_opaque(options.get(), std::bit_cast<void*>(request));
  // librdkafka 2.0 uses freed memory if it finds the coordinator after the request has timed out. So the request gets
  // the longest possible timeout, and a caller that stops waiting discards the whole handle.
  constexpr int kLongestTimeoutMs = 3'600'000;
  rd_kafka_AdminOptions_set_request_timeout(options.get(), kLongestTimeoutMs, nullptr, 0);
  const auto list = list_of(partitions, RD_KAFKA_OFFSET_INVALID);
  auto* query = rd_kafka_ListConsumerGroupOffsets_new(group.c_str(), partitions.empty() ? nullptr : list.get());
  rd_kafka_ListConsumerGroupOffsets(kafka_, &query, 1, options.get(), events_);
  rd_kafka_ListConsumerGroupOffsets_destroy(query);
}

std::optional<Event> Handle::next_event() const {
  const Owned<rd_kafka_event_t> event(rd_kafka_queue_poll(events_, 0), rd_kafka_event_destroy);
  if (!event) return std::nullopt;
  const auto type = rd_kafka_event_type(event.get());
  if (type == RD_KAFKA_EVENT_LISTCONSUMERGROUPOFFSETS_RESULT) {
    return CommitsEvent{std::bit_cast<uintptr_t>(rd_kafka_event_opaque(event.get())), commits_in(event.get())};
  }
  const auto code = rd_kafka_event_error(event.get());
  if (type != RD_KAFKA_EVENT_ERROR || code == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN) return std::monostate();
  std::string cause = stable_cause(rd_kafka_event_error_string(event.get()));
  // The broker reports the repeated nonce exactly as it reports a wrong password, so name both causes.
  if (code == RD_KAFKA_RESP_ERR__AUTHENTICATION && repeats_scram_nonce_) {
    cause += fmt::format(
        "; if the password is right, the cause is librdkafka {}, whose SCRAM nonce Kafka 4 refuses: install 2.6.1 or "
        "later, which spate's image and .deb bundle",
        rd_kafka_version_str());
  }
  return ConnectionFailure{std::move(cause),
                           code == RD_KAFKA_RESP_ERR__AUTHENTICATION || code == RD_KAFKA_RESP_ERR__SSL};
}

}  // namespace spate::kafka
