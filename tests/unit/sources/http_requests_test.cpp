#include "sources/http/budget.h"
#include "sources/http/oauth.h"
#include "sources/http/redirect.h"
#include "sources/http/service_fanout.h"
#include "sources/http/status.h"
#include "support/loopback.h"

namespace spate {
namespace {

using testing::HasSubstr;

class HttpRequestsTest : public testing::Test {
 protected:
  Result<HttpResponse> fetch(HttpCall call) { return await(net.loop, requests.fetch(std::move(call))); }
  HttpCall as(std::string_view token, std::string path = "/") const {
    return {{.url = server.url(std::move(path)), .headers = {{"authorization", token}}}};
  }

  Loopback net{{.default_timeout = 60s}};
  RecordingServer server{net};
  RecordingServer other{net};
  HttpRequests& requests = net.services.get<HttpRequests>();
};

HttpResponse redirect_to(const Url& url, int status = 302) { return {status, {{"location", url.shown()}}}; }

TEST_F(HttpRequestsTest, OnlyEqualCallsShareARequest) {
  HttpCall other_tls = as("a");
  other_tls.request.route = std::make_shared<HttpRoute>(HttpRoute{.tls = {.insecure = true}});
  std::vector<Task<Result<HttpResponse>>> calls;
  for (const auto& call : {as("a"), as("a"), as("a"), as("b"), as("a", "/x"), other_tls}) {
    calls.push_back(requests.fetch(call));
  }
  for (const auto& reply : await(net.loop, when_all(std::move(calls)))) EXPECT_TRUE(reply);
  EXPECT_EQ(server.requests.size(), 4);
  EXPECT_TRUE(fetch(as("a")));
  EXPECT_EQ(server.requests.size(), 5);
}

TEST_F(HttpRequestsTest, RetryAfterHoldsOnlyThatRequest) {
  for (const int status : {429, 503}) {
    const std::string token = std::to_string(status);
    server.answer = [status](const auto&) { return HttpResponse{status, {{"retry-after", "600"}}, "slow down"}; };
    const Error first = fetch(as(token)).error();
    server.answer = [](const auto&) { return HttpResponse(); };
    EXPECT_EQ(first.status, status);
    EXPECT_EQ(fetch(as(token)).error(), first);
    EXPECT_TRUE(fetch(as("another")));
    EXPECT_TRUE(fetch(as(token, "/other")));
    HttpCall other_query = as(token);
    other_query.request.url.add_query("queue", "b");
    EXPECT_TRUE(fetch(other_query));
  }
}

TEST_F(HttpRequestsTest, CredentialsFollowARedirectOnlyWithinTheOrigin) {
  server.answer = [&](const ServedRequest& request) {
    if (request.path == "/end") return HttpResponse();
    return redirect_to(request.path == "/" ? server.url("/next") : other.url());
  };
  other.answer = [&](const auto&) { return redirect_to(server.url("/end")); };
  HttpCall call = as("secret");
  call.request.headers.add("x-tenant", "shop");
  call.request.url.user = "me";
  ASSERT_TRUE(fetch(call));
  EXPECT_EQ(server.requests.at(1).headers["authorization"], "secret");
  for (const auto& request : {other.requests.at(0), server.requests.at(2)}) {
    EXPECT_EQ(request.headers["authorization"], "");
    EXPECT_EQ(request.headers["x-tenant"], "");
  }
}

TEST_F(HttpRequestsTest, AClientCertificateAndABodyStayBehind) {
  HttpCall call = as("a");
  call.request.route = std::make_shared<HttpRoute>(
      HttpRoute{.tls = {.ca = "ca", .certificate = "cert", .key = Secret("key")}, .dial_ip = "127.0.0.2"});
  EXPECT_EQ(redirected(call, redirect_to(other.url()))->request.route->fingerprint(),
            HttpRoute{.tls = {.ca = "ca"}}.fingerprint());
  call.request.body = "client_secret=a";
  EXPECT_FALSE(redirected(call, redirect_to(other.url(), 307)));
  EXPECT_EQ(redirected(call, redirect_to(server.url("/a"), 307))->request.body, call.request.body);
  EXPECT_EQ(redirected(call, redirect_to(other.url(), 303))->request.body, "");
}

TEST_F(HttpRequestsTest, RedirectsThatLeadNowhereAreExplained) {
  server.answer = [&](const auto&) { return redirect_to(server.url()); };
  EXPECT_EQ(fetch(as("a")).error().message, "more than 10 redirects");
  server.answer = [&](const auto&) { return redirect_to(other.url()); };
  other.answer = [](const auto&) { return HttpResponse{401}; };
  EXPECT_THAT(fetch(as("a")).error().message, HasSubstr("credentials do not follow"));
}

TEST_F(HttpRequestsTest, AnEchoedCredentialIsHidden) {
  server.answer = [](const ServedRequest& request) {
    return text_response(403, fmt::format("bad {}", request.headers["authorization"]));
  };
  EXPECT_EQ(fetch(as("Bearer very-secret")).error().message, "HTTP 403 (access is denied): bad Bearer (hidden)");
}

TEST_F(HttpRequestsTest, AnOAuthTokenIsSharedAndItsSecretMayGoInTheBody) {
  other.answer = [](const ServedRequest& request) {
    if (!request.headers["authorization"].empty()) return HttpResponse{401};
    return text_response(200, R"({"access_token":"t0ken","expires_in":"600"})");
  };
  const OAuthClient client{other.url().shown(), "me", Secret("a&b"), {"x", "y"}, "audience=a+b%26c"};
  const HttpCall first{{.url = server.url()}, token_signer(net.services.get<OAuthTokens>().token_for(client))};
  const HttpCall second{{.url = server.url()}, token_signer(net.services.get<OAuthTokens>().token_for(client))};
  ASSERT_TRUE(fetch(first) && fetch(second));
  EXPECT_EQ(server.requests.at(1).headers["authorization"], "Bearer t0ken");
  ASSERT_EQ(other.requests.size(), 2);
  EXPECT_EQ(other.requests[1].body,
            "grant_type=client_credentials&scope=x%20y&audience=a%20b%26c&client_id=me&client_secret=a%26b");
}

class CachedTokenTest : public testing::Test {
 protected:
  Task<Result<AccessToken>> issue() {
    ++fetches;
    if (issuer_is_down) co_return fail("down");
    co_return AccessToken{Secret(std::to_string(fetches)), loop.wall() + 100s};
  }
  std::string after(Duration duration) {
    loop.advance(duration);
    const auto got = await(loop, token.get());
    return got ? got->value.reveal() : got.error().message;
  }

  VirtualLoop loop;
  int fetches = 0;
  bool issuer_is_down = false;
  CachedToken token{loop, "id", [this] { return issue(); }};
};

TEST_F(CachedTokenTest, IsRenewedEarlyAndOutlastsAnOutageUntilItExpires) {
  EXPECT_EQ(after(0s), "1");
  EXPECT_EQ(after(70s), "1");
  EXPECT_EQ(after(10s), "2");
  issuer_is_down = true;
  EXPECT_EQ(after(90s), "2");
  EXPECT_EQ(after(20s), "down");
  EXPECT_EQ(after(1s), "down");
  EXPECT_EQ(fetches, 4);
  issuer_is_down = false;
  EXPECT_EQ(after(2s), "5");
}

TEST_F(CachedTokenTest, ARefusedOneIsReplacedButNotInALoop) {
  EXPECT_EQ(after(0s), "1");
  loop.advance(10s);
  EXPECT_TRUE(token.refused(Secret("1")));
  EXPECT_EQ(after(0s), "2");
  EXPECT_TRUE(token.refused(Secret("1")));
  EXPECT_FALSE(token.refused(Secret("2")));
  EXPECT_EQ(after(0s), "2");
  EXPECT_EQ(after(3s), "3");
}

TEST(RequestBudget, AllowsABurstThenTheRateForEachAccount) {
  VirtualLoop loop;
  RequestBudget budget(loop, 10);
  TaskGroup waiting(loop);
  for (int i = 0; i < 100; ++i) waiting.spawn(budget.wait_for_turn("busy"));
  waiting.spawn(budget.wait_for_turn("another"));
  loop.advance();
  EXPECT_EQ(waiting.size(), 90);
  loop.advance(5s);
  EXPECT_EQ(waiting.size(), 40);
}

TEST(StatusError, QuotesTheServerBrieflyAndStably) {
  const std::pair<std::string, std::string> rows[] = {
      {"", ""},
      {"no such queue\nRequestId: a", ": no such queue"},
      {R"({"error":"not_found","reason":"no queue"})", ": no queue"},
      {R"({"error":{"message":"no queue"}})", ": no queue"},
      {R"({"errors":["no queue"]})", ": no queue"},
      {R"({"other":1})", ""},
      {"\xEF\xBB\xBF<Error><Message>No queue.\nTime:now</Message></Error>", ": No queue."},
      {"<html><title>Oops</title><body>long</body></html>", ": Oops"},
      {"failed at 2027-01-01T00:00:00Z id=9f8e7d6c-5b4a", ": failed at … …"},
      {"a\x1b[31m\xff", ": a\\x1b[31m\\xff"},
      {"token " + std::string(300, 's'), ": token …"},
  };
  for (const auto& [body, want] : rows) EXPECT_EQ(status_error({500, {}, body}).message, "HTTP 500" + want);
}

TEST(ServiceFanout, StaysInTheObjectsNamespace) {
  for (const auto* host : {"api", "api.shop", "API.shop.svc.cluster.local."}) {
    EXPECT_EQ(service_named_by(host, "shop"), "api");
  }
  for (const auto* host : {"api.bank", "api.bank.svc", "192.0.2.1"}) EXPECT_FALSE(service_named_by(host, "shop"));
}

}  // namespace
}  // namespace spate
