#include "sources/aws/sigv4.h"

#include <gtest/gtest.h>

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <random>

#include "base/file.h"
#include "base/json.h"

namespace spate::aws {
namespace {

// Adds botocore's signatures to the requests in the file.
constexpr std::string_view kOracle = R"(
import json, sys
from urllib.parse import urlencode, quote
from botocore.auth import SigV4Auth, SigV4QueryAuth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

def signature(signer, request, case):
    request.context["timestamp"] = case["time"]
    signer._modify_request_before_signing(request)
    return signer.signature(signer.string_to_sign(request, signer.canonical_request(request)), request)

cases = json.load(open(sys.argv[1]))
for case in cases:
    scope = Credentials(case["id"], case["secret"], case["token"] or None), case["service"], case["region"]
    url = case["url"] + "?" + urlencode([tuple(pair) for pair in case["query"]], quote_via=quote)
    request = AWSRequest(case["method"], url, data=case["body"].encode())
    for name, value in case["headers"]:
        request.headers[name] = value
    case["signed"] = signature(SigV4Auth(*scope), request, case)
    # Its presigner drops a name's later values.
    case["plain"] = case["url"] + "?" + urlencode(dict(case["query"]), quote_via=quote)
    case["presigned"] = signature(SigV4QueryAuth(*scope, expires=900), AWSRequest("GET", case["plain"]), case)
json.dump(cases, open(sys.argv[1], "w"))
)";

class Generator {
 public:
  std::string pick(const std::vector<std::string>& choices) { return choices[random_() % choices.size()]; }
  size_t up_to(size_t most) { return random_() % (most + 1); }

  std::string text(size_t longest) {
    std::string made;
    for (size_t left = up_to(longest); left > 0; --left) {
      made += pick(
          {"a", "B", "7", " ", "  ", "/", "+", "=", "&", "%", "%41", "~", "-", "_", ".", "*", "é", "队", "{", "\""});
    }
    return made;
  }

  Json request() {
    std::string url = pick({"https://example.test", "http://127.0.0.1:4566", "https://[::1]:8443"});
    for (size_t left = up_to(4); left > 0; --left) url += "/" + pick({percent_encode(text(5)), "api", "", "a:b@c"});
    Json query = Json::array();
    for (size_t left = up_to(5); left > 0; --left)
      query.push(Json::array({pick({"q", "a-b", "a", "Z"}) + text(2), text(8)}));
    Json headers = Json::array();
    for (size_t left = up_to(3); left > 0; --left) {
      headers.push(Json::array({pick({"Content-Type", "X-Amz-Target", "x-amzn-query-mode"}), "v" + text(6)}));
    }
    return Json::object({{"method", pick({"GET", "POST"})},
                         {"url", url},
                         {"query", query},
                         {"headers", headers},
                         {"body", text(30)},
                         {"id", "AKIDEXAMPLE"},
                         {"secret", "s" + text(40)},
                         {"token", pick({"", "a+b/c=="})},
                         {"service", pick({"sqs", "aps", "kafka-cluster"})},
                         {"region", pick({"us-east-1", "cn-north-1"})},
                         {"seconds", static_cast<int64_t>(1'700'000'000 + up_to(500'000'000))}});
  }

 private:
  std::mt19937 random_{4};
};

WallTime time_of(JsonView request) { return WallTime(std::chrono::seconds(request["seconds"].integer().value_or(0))); }

Result<Json> signed_by_botocore(const Json& requests) {
  const std::string stem = fmt::format("{}sigv4-{}", testing::TempDir(), getpid());
  std::ofstream(stem + ".py") << kOracle;
  std::ofstream(stem + ".json") << requests.dump();
  // NOLINTNEXTLINE(bugprone-command-processor): botocore is a Python library.
  const int status = std::system(fmt::format("${{PYTHON:-/usr/bin/python3}} '{0}.py' '{0}.json'", stem).c_str());
  const auto text = read_file(stem + ".json");
  for (const auto* ending : {".py", ".json"}) unlink((stem + ending).c_str());
  if (status != 0) return fail("botocore did not run");
  return Json::parse(text.value_or(""));
}

TEST(SigV4, AgreesWithBotocore) {
  constexpr size_t kRequests = 300;
  Generator generator;
  Json requests = Json::array();
  for (size_t i = 0; i < kRequests; ++i) {
    Json request = generator.request();
    requests.push(request.set("time", format_utc(time_of(request), "%Y%m%dT%H%M%SZ")));
  }
  const auto answers = signed_by_botocore(requests);
  ASSERT_TRUE(answers) << answers.error().message;
  ASSERT_EQ(answers->items().size(), kRequests);

  for (const JsonView row : answers->items()) {
    HttpRequest request{
        .method = row["method"].string(), .url = *parse_url(row["url"].text()), .body = row["body"].string()};
    for (const JsonView pair : row["query"].items()) request.url.add_query(pair.at(0).text(), pair.at(1).text());
    for (const JsonView pair : row["headers"].items()) request.headers.add(pair.at(0).text(), pair.at(1).text());
    const Keys keys{row["id"].string(), Secret(row["secret"].string()), Secret(row["token"].string())};
    const SigningScope scope{row["service"].string(), row["region"].string()};

    const Url presigned = presign(*parse_url(row["plain"].text()), keys, scope, time_of(row), 900s);
    ASSERT_TRUE(presigned.query.ends_with("&X-Amz-Signature=" + row["presigned"].string("none"))) << row.dump();
    sign(request, keys, scope, time_of(row));
    ASSERT_TRUE(request.headers["authorization"].ends_with("Signature=" + row["signed"].string("none"))) << row.dump();
  }
}

TEST(SigV4, SendsTheQueryAsItWasSigned) {
  HttpRequest request{.url = *parse_url("https://example.test/?b=1+2&flag&a=%7e*")};
  sign(request, {"id", Secret("secret")}, {"aps", "us-east-1"}, WallTime());
  EXPECT_EQ(request.url.query, "a=~%2A&b=1%202&flag=");
}

}  // namespace
}  // namespace spate::aws
