#include "gateway/link/messages.h"

#include <gtest/gtest.h>

#include "support/random_text.h"

namespace spate::link {
namespace {

using namespace std::string_literals;

std::string some_text(RandomText& random) {
  return random.from({"a", "/", "\"", "\\", "\n", "\0"s, "é", "\u202e", "1E5"}, 8);
}
int64_t some_count(RandomText& random) { return static_cast<int64_t>(random.below(1'000'000)); }

Route some_route(RandomText& random) {
  Route route{.service = some_text(random),
              .rules = {.max_held = some_count(random),
                        .hold_timeout = 1ms * some_count(random),
                        .idle_timeout = 1ms * some_count(random),
                        .probe_sources = {some_text(random)},
                        .probe_paths = {some_text(random), some_text(random)}},
              .weight = static_cast<double>(random.below(1000)) / 8,
              .checks_clients = random.below(2) == 0};
  route.ports.resize(random.below(3));
  for (RoutePort& port : route.ports) {
    port = {some_text(random), static_cast<uint16_t>(random.below(65536))};
    for (size_t left = random.below(3); left > 0; --left)
      port.backends.push_back({some_text(random), static_cast<uint16_t>(random.below(65536))});
  }
  return route;
}

template <class T>
T round_trip(const T& message) {
  const std::string line = encode(message);
  EXPECT_EQ(line.find('\n'), line.size() - 1);
  return std::get<T>(decode(line).value().value());
}

TEST(LinkMessages, EachReadsBackAsItWasWritten) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    SCOPED_TRACE(seed);
    RandomText random(seed);
    const std::string text = some_text(random);
    const Route route = some_route(random);
    const RouteClient client{some_text(random), some_text(random), some_text(random)};
    const ConnectionCounts counts{some_count(random), some_count(random), route.weight,
                                  some_count(random), some_count(random), some_count(random)};
    EXPECT_EQ(round_trip(Hello{text}).key, text);
    EXPECT_EQ(round_trip(SetRoute{route}).route, route);
    EXPECT_EQ(round_trip(RemoveRoute{text}).service, text);
    EXPECT_EQ(round_trip(Verdict{client}).client, client);
    EXPECT_EQ(round_trip(Verdict{client, route.checks_clients}).allowed, route.checks_clients);
    EXPECT_EQ(round_trip(Welcome{{route, route}}).routes, std::vector({route, route}));
    EXPECT_EQ(round_trip(Counts{text, counts}).service, text);
    EXPECT_EQ(round_trip(Counts{text, counts}).counts, counts);
    EXPECT_EQ(round_trip(RouteSet{route.service, text}).service, route.service);
    EXPECT_EQ(round_trip(RouteSet{route.service, text}).error, text);
    EXPECT_EQ(round_trip(Question{client}).client, client);
  }
}

TEST(LinkMessages, SkipWhatIsUnknownAndDefaultWhatIsMissing) {
  EXPECT_FALSE(decode(R"({"kind":"Goodbye"})").value().has_value());
  const auto set = decode(R"({"kind":"SetRoute","route":{"service":"a/b","colour":"red"}})");
  EXPECT_EQ(std::get<SetRoute>(set.value().value()).route, Route{.service = "a/b"});
  EXPECT_FALSE(std::get<Verdict>(decode(R"({"kind":"Verdict","allowed":"yes"})").value().value()).allowed);
}

TEST(LinkMessages, RefuseWhatIsMalformed) {
  for (const char* line : {"", "[]", "{}", R"({"kind":"Hello")", R"({"kind":"SetRoute"})",
                           R"({"kind":"SetRoute","route":{"service":"a/b","ports":[{"listen":65536}]}})"})
    EXPECT_FALSE(decode(line)) << line;
}

}  // namespace
}  // namespace spate::link
