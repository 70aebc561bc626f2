#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace spate::gateway {

// Follows the HTTP/1 requests that a client sends on one connection, and tells probes from traffic. A probe is a GET or
// HEAD of one of the probe paths, with any query and no body. Once the bytes are not plain HTTP/1, as after an upgrade
// to WebSocket, all the rest is traffic.
class ProbeMatcher {
 public:
  enum class Finding : uint8_t {
    none,     // The bytes are the start of what may be a probe.
    probe,    // The bytes completed a probe, and held no traffic.
    traffic,  // At least some of the bytes belong to something other than a probe.
  };

  ProbeMatcher();
  ~ProbeMatcher();

  // Takes the next bytes of the stream.
  Finding feed(std::string_view bytes, const std::vector<std::string>& probe_paths);

  // Whether the stream began with a whole, valid request head, for any path.
  bool saw_request() const { return saw_request_; }
  // Whether the stream has turned out to be something other than HTTP/1.
  bool gave_up() const { return gave_up_; }

 private:
  class RequestParser;

  // These remove what they have parsed from the start of `bytes`, which is nothing if they need more.
  Finding read_head(std::string_view& bytes, const std::vector<std::string>& probe_paths);
  Finding read_body(std::string_view& bytes);
  Finding give_up();

  std::string unparsed_;                    // An incomplete head, chunk header or trailer.
  size_t searched_ = 0;                     // The bytes of an incomplete head that are known not to hold its end.
  std::unique_ptr<RequestParser> request_;  // Set only while a body is being read.
  bool saw_request_ = false;
  bool gave_up_ = false;
};

}  // namespace spate::gateway
