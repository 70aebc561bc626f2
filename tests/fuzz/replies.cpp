// Fuzz targets for the parsers of what brokers, databases and HTTP APIs send.

#include <algorithm>
#include <cmath>
#include <tuple>

#include "base/concurrency.h"
#include "base/text.h"
#include "fuzz/target.h"
#include "net/http/grpc.h"
#include "net/loop/event_loop.h"
#include "sources/azure/service_bus_atom.h"
#include "sources/beanstalkd/stats.h"
#include "sources/db/mongo_framing.h"
#include "sources/etcd/messages.h"
#include "sources/external/messages.h"
#include "sources/http/graphql.h"
#include "sources/http/instant_query.h"
#include "sources/http/json.h"
#include "sources/http/paging.h"
#include "sources/http/status.h"
#include "sources/http/throttling.h"
#include "sources/nats/monitor.h"
#include "sources/rabbitmq/amqp_frames.h"
#include "sources/redis/resp.h"
#include "sources/redis/slots.h"
#include "sources/values/locator.h"
#include "sources/values/xml.h"
#include "support/await.h"

namespace spate::fuzz {
namespace {

using namespace std::string_literals;

// Feeds the input to the Redis parser `piece` bytes at a time, and returns the replies before the first error.
std::vector<redis::Reply> resp_replies(std::string_view input, size_t piece) {
  redis::ReplyParser parser;
  std::vector<redis::Reply> replies;
  std::string buffer;
  for (size_t at = 0; at < input.size(); at += piece) {
    buffer += input.substr(at, piece);
    std::string_view rest = buffer;
    for (;;) {
      auto reply = parser.next(rest);
      if (!reply) return replies;
      if (!*reply) break;
      replies.push_back(std::move(**reply));
    }
    buffer = std::string(rest);
  }
  return replies;
}

void resp(std::string_view input) {
  const auto replies = resp_replies(input, input.size());
  require(replies == resp_replies(input, 3), "how the bytes are cut changes nothing");
  const Address sender{"node", 6379};
  for (const auto& reply : replies) {
    std::ignore = reply.find("lag");
    std::ignore = redis::parse_redirect(reply, sender);
    if (const auto slots = redis::SlotMap::parse(reply, sender)) std::ignore = slots->owner(redis::slot_of(input));
  }
}

void amqp_frames(std::string_view input) {
  amqp::MessageAssembler assembler;
  uint64_t announced = 0;
  for (std::string buffer(input);;) {
    const size_t before = buffer.size();
    const auto frame = amqp::take_frame(buffer);
    if (!frame || !*frame) return;
    require(buffer.size() < before, "a frame uses bytes up");
    if ((*frame)->method == amqp::Method::header) {
      announced = (*frame)->body_size;
    } else if ((*frame)->method != amqp::Method::body) {
      continue;
    }
    const auto message = assembler.add(**frame);
    if (!message) return;
    require(!*message || (*message)->body.size() == announced, "a message has the size that its header gave");
  }
}

// A successful gRPC reply whose body arrives a few bytes at a time.
class Pieces final : public HttpExchange {
 public:
  explicit Pieces(std::string_view body) : rest_(body) { headers.set("grpc-status", "0"); }
  Task<Result<>> start(const HttpRequest&) override { co_return {}; }
  Task<Result<std::string>> next() override {
    const std::string piece(rest_.substr(0, 7));
    rest_.remove_prefix(piece.size());
    co_return piece;
  }
  bool worth_retrying(const HttpRequest&) const override { return false; }

 private:
  std::string_view rest_;
};

void grpc(std::string_view input) {
  VirtualLoop loop;
  GrpcReplies replies(std::make_unique<Pieces>(input));
  while (const auto message = await(loop, replies.next()).value_or(std::nullopt)) {
    std::ignore = external::decode_is_active(*message);
    std::ignore = external::decode_numbers(*message);
  }
}

// The first line is a `valueLocation`, and the rest a reply.
void locate(const char* format, std::string_view input) {
  const auto [location, body] = first_line_and_rest(input);
  const auto locator = ValueLocator::parse(format, location);
  if (locator) require(std::isfinite(locator->find_in(body).value_or(0)), "a value is finite");
}

void service_bus(std::string_view input) {
  std::ignore = azure::parse_bus_entities(input);
  std::ignore = azure::parse_namespace_type(input);
  const auto entity = azure::parse_bus_entity(input);
  require(!entity || entity->active_messages.value_or(0) >= 0, "a count is not negative");
}

void xml_elements(std::string_view input) {
  const auto document = xml::parse(input);
  if (!document) return;
  const auto items = xml::children(xml::find(document->root(), {"a", "b"}), "c");
  require(xml::find(document->root(), {"a", "b", "c"}) == (items.empty() ? pugi::xml_node() : items.front()),
          "the element that is found is the first that is listed");
  for (const auto item : items) require(xml::text(item) == trim(xml::text(item)), "text is trimmed");
}

void beanstalkd_stats(std::string_view input) {
  const auto stats = beanstalkd::TubeStats::parse(input).value_or(std::nullopt);
  if (!stats) return;
  require(stats->reply_size <= input.size(), "a reply is no longer than what came");
  const auto cut = beanstalkd::TubeStats::parse(input.substr(0, stats->reply_size - 1));
  require(cut && !*cut, "a reply that lacks a byte is waited for");
  std::ignore = stats->jobs(true);
  std::ignore = stats->queue();
}

void etcd_messages(std::string_view input) {
  const std::string message(input);
  require(input.contains(etcd::decode_range(message).value_or(std::nullopt).value_or("")), "a value is in its reply");
  require(input.contains(etcd::decode_token(message).value_or(Secret()).reveal()), "a token is in its reply");
  std::ignore = etcd::decode_watch_response(message);
}

void mongo_framing(std::string_view input) {
  db::MongoFraming in_pieces;
  Result<> admitted;
  for (size_t at = 0; admitted && at < input.size(); at += 3) admitted = in_pieces.admit(input.substr(at, 3));
  require(admitted == db::MongoFraming().admit(input), "how the bytes are cut changes nothing");
}

void nats_monitor(std::string_view input) {
  if (const auto report = nats::Report::parse(input, {"$G", "shop"})) std::ignore = report->find({"s", "c"});
  const auto varz = Json::parse(input);
  if (!varz) return;
  const auto hosts = nats::peer_hosts(*varz, "nats.ns");
  require(std::ranges::count(hosts, "nats.ns") == 1, "the endpoint is asked once");
  for (const auto& host : hosts) require(host.find_first_of("/@ \r\n") == std::string::npos, "a peer is a bare host");
}

void link_header(std::string_view input) {
  const HttpCall first{{.url = parse_url("https://api.test/a/b?page=1").value()}};
  const auto next = next_by_link_header(first, {.headers = {{"link", input}}}).value_or(std::nullopt);
  if (!next) return;
  const Url& url = next->request.url;
  require(url.scheme == "https" && url.address == first.request.url.address, "the next page is at the same server");
  require(url.target().find_first_of(" \r\n\0"s) == std::string::npos, "a link cannot break out of its request line");
}

// The first line is the value of the Retry-After or X-RateLimit-Reset header, and the rest is the body.
void http_refusal(std::string_view input) {
  const auto [time, body] = first_line_and_rest(input);
  for (const auto* header : {"retry-after", "x-ratelimit-reset"}) {
    const HttpResponse reply{429, {{header, time}, {"x-ratelimit-remaining", "0"}}, body};
    const auto rest = retry_delay_in(reply, /*has_quota=*/true, WallTime(1'800'000'000s));
    require(rest && *rest >= 0s && *rest <= 1h, "a rest is at most an hour");
  }
  const auto unnamed =
      retry_delay_in({.status = 400, .body = body}, /*has_quota=*/false, WallTime(), /*earlier_refusals=*/99);
  require(unnamed.value_or(0s) <= 1min, "a rest that names no time is at most a minute");
  const std::string message = status_error({.status = 500, .body = body}).message;
  require(message.size() < 300 && std::ranges::none_of(message, [](char c) { return c >= 0 && c < ' '; }),
          "a server's words are short and printable");
}

// The first line is a path, and the rest a reply.
void picked_number(std::string_view input) {
  const auto [path, body] = first_line_and_rest(input);
  const auto data = graphql_data({.body = body});
  if (data) require(std::isfinite(pick_number(*data, path).value_or(0)), "a value is finite");
}

constexpr const char* kJetStream =
    R"({"server_id":"N","meta_cluster":{"cluster_size":3},"account_details":[{"id":"$G","stream_detail":[{"name":"s",)"
    R"("consumer_detail":[{"name":"c","num_pending":4,"num_ack_pending":2,"cluster":{"leader":"n"}}]}]}]})";

constexpr const char* kBusEntry =
    "<entry><title>q</title><content><QueueDescription><CountDetails><d:ActiveMessageCount>3</d:ActiveMessageCount>"
    "</CountDetails></QueueDescription></content></entry>";

}  // namespace

std::vector<Target> reply_targets() {
  return {
      {"resp",
       resp,
       {"%2\r\n+lag\r\n:-1\r\n$1\r\nb\r\n~2\r\n#t\r\n,1.5\r\n>2\r\n=7\r\ntxt:abc\r\n_\r\n|1\r\n+a\r\n(1\r\n*-1\r\n",
        "-MOVED 12 host:7000\r\n!8\r\nASK 1 :1\r\n",
        "*1\r\n*4\r\n:0\r\n:16383\r\n*2\r\n$1\r\nh\r\n:7000\r\n*2\r\n$0\r\n\r\n:7001\r\n"}},
      {"amqp_frames",
       amqp_frames,
       {"\1\0\0\0\0\0\x20\0\x0a\0\x0a\0\x09\0\0\0\4\1kt\1\0\0\0\5PLAIN\0\0\0\5en_US\xce"s,
        "\1\0\0\0\0\0\x0c\0\x0a\0\x1e\x07\xff\0\2\0\0\0\x3c\xce\x08\0\0\0\0\0\0\xce"s,
        "\1\0\1\0\0\0\x0e\0\x32\0\x0b\1q\0\0\0\7\0\0\0\1\xce"s,
        "\2\0\1\0\0\0\x1a\0\x3c\0\0\0\0\0\0\0\0\0\3\x20\0\0\0\0\x08\1kS\0\0\0\1v\xce"
        "\3\0\1\0\0\0\2ab\xce\3\0\1\0\0\0\1c\xce"s,
        "\1\0\1\0\0\0\x0d\0\x14\0\x28\1\x94\2no\0\x32\0\x0a\xce"s}},
      {"grpc", grpc, {"\0\0\0\0\2\x08\1"s, "\0\0\0\0\x10\x0a\x0e\x0a\1m\x10\5\x19\0\0\0\0\0\0\xf0\x3f"s}},
      {"exposition",
       [](std::string_view input) { locate("prometheus", input); },
       {"jobs{queue=\"a\", state!~\"d.*\"}\n# TYPE jobs gauge\njobs{queue=\"a\",state=\"n\\\"\\n\"} 1.5e3 17\njobs "
        "+Inf\n"}},
      {"json_path",
       [](std::string_view input) { locate("json", input); },
       {"a.#(n==\"x\").s*e\n{\"a\":[{\"n\":\"x\",\"size\":\"2k\"}]}",
        "a\\.b.#(v>=1)#.v|#\n{\"a.b\":[{\"v\":1},{\"v\":[2]}]}", "0.#(%\"x*\")\n[[\"x1\"]]"}},
      {"xml_path",
       [](std::string_view input) { locate("xml", input); },
       {"r.q.1.n\n<r><q/><x:q n=\"3\">4</x:q></r>", "q.#\n<?xml version=\"1.0\"?><r><q><![CDATA[1]]></q></r>"}},
      {"instant_query",
       [](std::string_view input) { std::ignore = instant_query_value(input); },
       {R"({"status":"success","data":{"resultType":"vector","result":[{"metric":{},"value":[1.5,"2"]}]}})",
        R"({"status":"success","data":{"resultType":"scalar","result":[1,"NaN"]}})"}},
      {"service_bus", service_bus, {kBusEntry, "<feed>"s + kBusEntry + "</feed>"}},
      {"xml", xml_elements, {"<?xml version=\"1.0\"?><a><x:b><c> 1 </c><d/><x:c><![CDATA[2]]></x:c></x:b></a>"}},
      {"beanstalkd",
       beanstalkd_stats,
       {"OK 83\r\n---\nname: q\ncurrent-jobs-ready: 4\ncurrent-jobs-reserved: 2\ncurrent-jobs-delayed: 1\n\r\n",
        "NOT_FOUND\r\n"}},
      {"etcd", etcd_messages, {"\x0a\2\x18\7\x12\7\x0a\1k\x2a\00215", "\x18\1\x20\1\x32\2no", "\x5a\2\x12\0"s}},
      {"mongo_framing", mongo_framing, {"\x12\0\0\0\1\0\0\0\1\0\0\0\xdd\7\0\0xy\x10\0\0\0\2\0\0\0\2\0\0\0\xdc\7\0\0"s}},
      {"nats",
       nats_monitor,
       {kJetStream, R"({"connect_urls":["[::1]:4222"],"cluster":{"urls":["a:6222"]}})",
        R"({"cluster":{"urls":["n-0.headless:6222"]}})"}},
      {"link_header",
       link_header,
       {R"(<https://api.test/a?page=1>; rel="prev", <https://api.test:443/a?page=3>; rel="next last")",
        "<../c?d=e f>;REL=next"}},
      {"http_refusal",
       http_refusal,
       {"120\n{\"errors\":[\"1 error occurred:\\n\\t* denied\"]}", "1800000060\n<Error><Message>a 1234567</Message>",
        "Fri, 15 Jan 2027 08:01:00 GMT\nslow down"}},
      {"picked_number",
       picked_number,
       {"a.0.n\n{\"data\":{\"a\":[{\"n\":\"2.5\"}]}}", "n\n{\"errors\":[{\"message\":\"no\"}]}"}},
  };
}

}  // namespace spate::fuzz
