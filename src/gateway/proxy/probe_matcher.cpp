#include "gateway/proxy/probe_matcher.h"

#include <algorithm>
#include <boost/beast/http/basic_parser.hpp>
#include <limits>
#include <utility>

namespace spate::gateway {
namespace {

namespace http = boost::beast::http;
using boost::beast::error_code;
using boost::beast::string_view;

constexpr uint32_t kLargestHead = 16 << 10;

// Removes `expected` from the start of `text`. If `text` ends first, it is enough that they agree so far.
bool skip(std::string_view& text, std::string_view expected) {
  if (!expected.starts_with(text.substr(0, expected.size()))) return false;
  text.remove_prefix(std::min(expected.size(), text.size()));
  return true;
}

// Whether a request head, which may be incomplete, starts as a probe's does.
bool may_be_probe(std::string_view head, const std::vector<std::string>& paths) {
  if (!skip(head, "GET ") && !skip(head, "HEAD ")) return false;
  return std::ranges::any_of(paths, [head](const std::string& path) {
    std::string_view rest = head;
    return skip(rest, path) && (rest.empty() || rest.front() == ' ' || rest.front() == '?');
  });
}

}  // namespace

// Uses Beast only to check a request and to find where it ends.
class ProbeMatcher::RequestParser final : public http::basic_parser<true> {
 public:
  RequestParser() {
    header_limit(kLargestHead);
    body_limit(std::numeric_limits<uint64_t>::max());
  }

  // Whether another protocol may follow the head.
  bool leaves_http() const { return is_connect_ || upgrade(); }

 private:
  void on_request_impl(http::verb verb, string_view, string_view, int, error_code&) override {
    is_connect_ = verb == http::verb::connect;
  }
  void on_response_impl(int, string_view, int, error_code&) override {}
  void on_field_impl(http::field, string_view, string_view, error_code&) override {}
  void on_header_impl(error_code&) override {}
  void on_body_init_impl(const boost::optional<uint64_t>&, error_code&) override {}
  size_t on_body_impl(string_view piece, error_code&) override { return piece.size(); }
  void on_chunk_header_impl(uint64_t, string_view, error_code&) override {}
  size_t on_chunk_body_impl(uint64_t, string_view piece, error_code&) override { return piece.size(); }
  void on_finish_impl(error_code&) override {}

  bool is_connect_ = false;
};

ProbeMatcher::ProbeMatcher() = default;
ProbeMatcher::~ProbeMatcher() = default;

ProbeMatcher::Finding ProbeMatcher::feed(std::string_view bytes, const std::vector<std::string>& probe_paths) {
  if (gave_up_) return Finding::traffic;
  std::string joined = std::exchange(unparsed_, {});
  if (!joined.empty()) bytes = joined.append(bytes);
  Finding finding = Finding::none;
  for (size_t before = 0; !gave_up_ && !bytes.empty() && bytes.size() != before;) {
    before = bytes.size();
    finding = std::max(finding, request_ ? read_body(bytes) : read_head(bytes, probe_paths));
  }
  if (bytes.size() > kLargestHead) return give_up();
  if (!gave_up_) unparsed_ = bytes;
  return finding;
}

ProbeMatcher::Finding ProbeMatcher::read_head(std::string_view& bytes, const std::vector<std::string>& probe_paths) {
  // Beast would wait for ever for a head whose lines end in a bare line feed, so the lines are checked here.
  size_t size = 0;
  for (size_t at = bytes.find('\n', searched_); size == 0 && at != std::string_view::npos;) {
    if (at == 0 || bytes[at - 1] != '\r') return give_up();
    if (bytes.substr(0, at).ends_with("\r\n\r")) size = at + 1;
    at = bytes.find('\n', at + 1);
  }
  const bool is_probe = may_be_probe(bytes, probe_paths);
  searched_ = size == 0 ? bytes.size() : 0;
  if (size == 0) return is_probe ? Finding::none : Finding::traffic;

  auto request = std::make_unique<RequestParser>();
  error_code error;
  if (size > kLargestHead || request->put(boost::asio::const_buffer(bytes.data(), size), error) != size || error)
    return give_up();
  bytes.remove_prefix(size);
  saw_request_ = true;
  if (request->leaves_http()) return give_up();
  if (request->is_done()) return is_probe ? Finding::probe : Finding::traffic;
  request_ = std::move(request);
  return Finding::traffic;
}

ProbeMatcher::Finding ProbeMatcher::read_body(std::string_view& bytes) {
  error_code error;
  bytes.remove_prefix(request_->put(boost::asio::const_buffer(bytes.data(), bytes.size()), error));
  if (error && error != http::error::need_more) return give_up();
  if (request_->is_done()) request_.reset();
  return Finding::traffic;
}

ProbeMatcher::Finding ProbeMatcher::give_up() {
  gave_up_ = true;
  request_.reset();
  return Finding::traffic;
}

}  // namespace spate::gateway
