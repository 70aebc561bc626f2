// Parsers of what servers send.

#include <algorithm>
#include <cmath>

#include "base/concurrency.h"
#include "fuzz/target.h"
#include "net/event_loop.h"
#include "net/grpc.h"
#include "sources/azure/service_bus_atom.h"
#include "sources/external/messages.h"
#include "sources/rabbitmq/amqp_frames.h"
#include "sources/redis/resp.h"
#include "sources/redis/slots.h"
#include "sources/values/instant_query.h"
#include "sources/values/locator.h"
#include "support/await.h"

namespace spate::fuzz {
namespace {

using namespace std::string_literals;

// Those before the first error.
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
  for (std::string buffer(input);;) {
    const size_t before = buffer.size();
    const auto frame = amqp::take_frame(buffer);
    if (!frame || !*frame) return;
    require(buffer.size() < before, "a frame uses bytes up");
  }
}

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
  const auto entity = azure::parse_bus_entity(input);
  require(!entity || entity->active_messages.value_or(0) >= 0, "a count is not negative");
}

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
  };
}

}  // namespace spate::fuzz
