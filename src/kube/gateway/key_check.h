#pragma once

#include <cstdint>
#include <string>

#include "base/secret.h"
#include "kube/client/api.h"

namespace spate {

// Tells the gateway whether a key is the leading controller's, by comparing the key's hash with the one on the Lease.
// Anyone can ask for a check, so all checks share one request at a time, with a pause between requests.
class KeyCheck : NonCopyable {
 public:
  // The Lease is in the gateway's own namespace.
  KeyCheck(Api& api, std::string lease_name);

  // While the Lease cannot be read, it accepts the key that the Lease named when it last could.
  Task<Result<>> check(Secret key);

 private:
  Task<> keep_reading();

  Api& api_;
  std::string lease_name_;
  std::string key_hash_;  // Empty if the Lease has none, or has never been read.
  std::optional<Error> read_error_;
  uint64_t reads_begun_ = 0;
  uint64_t reads_ended_ = 0;
  uint64_t reads_wanted_ = 0;
  Signal wanted_;
  Signal ended_;
  Running reader_;
};

}  // namespace spate
