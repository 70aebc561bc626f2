#include "kube/gateway/key_check.h"

#include "base/encoding.h"
#include "gateway/link/messages.h"
#include "kube/leadership/installation.h"

namespace spate {
namespace {

constexpr Duration kPauseBetweenReads = 500ms;
// The key that was right at the last read waits only this long for an API server that hangs.
constexpr Duration kWaitForKnownKey = 2s;

}  // namespace

KeyCheck::KeyCheck(Api& api, std::string lease_name)
    : api_(api), lease_name_(std::move(lease_name)), reader_(api.loop(), keep_reading()) {}

Task<Result<>> KeyCheck::check(Secret key) {
  // A read that is already under way may predate a new leader's write, so the check waits for the next one.
  const uint64_t needed = reads_wanted_ = reads_begun_ + 1;
  wanted_.notify_all();
  const std::string hash = to_hex(sha256(key.reveal()));
  const Time deadline = hash == key_hash_ ? api_.loop().now() + kWaitForKnownKey : kNever;
  while (reads_ended_ < needed && api_.loop().now() < deadline) co_await ended_.wait(deadline);
  if (hash == key_hash_) co_return {};
  const std::string lease = api_.own_namespace() + "/" + lease_name_;
  if (read_error_) co_return fail("cannot read the Lease {} to check its key: {}", lease, read_error_->message);
  co_return fail("its key is not that of the controller which holds the Lease {}", lease);
}

Task<> KeyCheck::keep_reading() {
  for (;;) {
    while (reads_begun_ == reads_wanted_) co_await wanted_.wait();
    ++reads_begun_;
    const auto lease =
        co_await api_.call({.path = lease_resource().path(api_.own_namespace(), lease_name_), .lane = Lane::lease});
    read_error_ = lease ? std::nullopt : std::optional(lease.error());
    if (lease) key_hash_ = (*lease)["metadata"]["annotations"][link::kKeyHashAnnotation].string();
    if (failed_with(lease, ErrorKind::not_found)) key_hash_.clear();
    ++reads_ended_;
    ended_.notify_all();
    co_await sleep_for(kPauseBetweenReads);
  }
}

}  // namespace spate
