// Fuzz targets for what strangers can send to the gateway: the link's messages, and the requests that may be probes.

#include "fuzz/target.h"
#include "gateway/link/messages.h"
#include "gateway/proxy/probe_matcher.h"

namespace spate::fuzz {
namespace {

void link_message(std::string_view input) {
  const auto message = link::decode(input);
  if (!message || !*message) return;
  const std::string line = link::encode(**message);
  require(line.find('\n') == line.size() - 1, "a message is one line");
  const auto again = link::decode(line);
  require(again && *again && (*again)->index() == (*message)->index(), "a written message reads back as its kind");
}

// The first byte says into pieces of what size the rest is cut.
void probe_matcher(std::string_view input) {
  using Finding = gateway::ProbeMatcher::Finding;
  if (input.empty()) return;
  const size_t piece = 1 + static_cast<unsigned char>(input.front());
  input.remove_prefix(1);
  const std::vector<std::string> paths{"/healthz", "/"};
  gateway::ProbeMatcher matcher;
  Finding in_pieces = Finding::none;
  for (size_t at = 0; at < input.size(); at += piece)
    in_pieces = std::max(in_pieces, matcher.feed(input.substr(at, piece), paths));
  require(in_pieces == gateway::ProbeMatcher().feed(input, paths), "how the bytes are cut up changes nothing");
  if (in_pieces != Finding::probe) return;
  require(input.starts_with("GET /") || input.starts_with("HEAD /"), "a probe is a GET or a HEAD");
  require(matcher.saw_request() && !matcher.gave_up(), "a probe is a whole request in plain HTTP");
}

}  // namespace

std::vector<Target> gateway_targets() {
  const Route route{.service = "ns/shop",
                    .ports = {{"http", 20000, {{"10.0.0.1", 80}}}},
                    .rules = {.probe_sources = {"10.0.0.0/8"}, .probe_paths = {"/healthz"}},
                    .weight = 1.5};
  const RouteClient client{"ns/shop", "http", "10.0.0.2"};
  std::vector<std::string> messages;
  for (const link::Message& message : std::vector<link::Message>{
           link::Hello{"key"}, link::SetRoute{route}, link::RemoveRoute{"ns/shop"}, link::Verdict{client, true},
           link::Welcome{{route}}, link::Counts{"ns/shop", {1, 1, 2.5, 3, 4, 5}}, link::RouteSet{"ns/shop", "no"},
           link::Question{client}})
    messages.push_back(link::encode(message));
  return {
      {"link_message", link_message, std::move(messages)},
      {"probe_matcher",
       probe_matcher,
       {"\3GET /healthz?a HTTP/1.1\r\nHost: a\r\n\r\nHEAD / HTTP/1.0\r\n\r\n",
        "\1POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n1;a=b\r\nx\r\n0\r\nSum: 1\r\n\r\nGET / "
        "HTTP/1.1\r\n\r\n",
        "\7GET / HTTP/1.1\r\nContent-Length: 2\r\n\r\nabGET / HTTP/1.1\r\nConnection: upgrade\r\nUpgrade: x\r\n\r\n"}},
  };
}

}  // namespace spate::fuzz
