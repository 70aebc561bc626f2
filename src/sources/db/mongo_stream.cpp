#include "sources/db/mongo_stream.h"

#include <span>

#include "sources/db/bridge.h"
#include "sources/db/mongo_framing.h"
#include "sources/db/uri.h"

namespace spate::db {
namespace {

struct BridgedStream : mongoc_stream_t {
  Bridge& bridge;
  Bridge::Id id;
  MongoFraming framing;
};

BridgedStream& own(mongoc_stream_t* stream) { return *static_cast<BridgedStream*>(stream); }

Duration limit_of(int32_t milliseconds) { return milliseconds < 0 ? Duration(1h) : milliseconds * 1ms; }

void destroy(mongoc_stream_t* stream) {
  own(stream).bridge.drop(own(stream).id);
  delete &own(stream);
}

ssize_t write_all(mongoc_stream_t* stream, mongoc_iovec_t* parts, size_t count, int32_t /*timeout*/) {
  std::string bytes;
  for (const auto& part : std::span(parts, count)) bytes.append(static_cast<const char*>(part.iov_base), part.iov_len);
  const ssize_t size = std::ssize(bytes);
  own(stream).bridge.write(own(stream).id, std::move(bytes));
  return size;
}

ssize_t read_some(mongoc_stream_t* stream, mongoc_iovec_t* parts, size_t count, size_t least, int32_t timeout) {
  Bridge& bridge = own(stream).bridge;
  const Bridge::Id id = own(stream).id;
  size_t total = 0;
  for (const auto& part : std::span(parts, count)) {
    for (size_t filled = 0; filled < part.iov_len;) {
      char* const buffer = static_cast<char*>(part.iov_base) + filled;
      const size_t taken = bridge.read(id, buffer, part.iov_len - filled);
      if (const auto admitted = own(stream).framing.admit({buffer, taken}); !admitted) {
        bridge.refuse(id, admitted.error());
        return -1;
      }
      filled += taken;
      total += taken;
      if (taken > 0) continue;
      if (total > 0 && total >= least) return static_cast<ssize_t>(total);
      if (bridge.has_ended(id) || !bridge.wait({id}, limit_of(timeout))) return -1;
    }
  }
  return static_cast<ssize_t>(total);
}

// Writing never has to wait.
ssize_t poll_all(mongoc_stream_poll_t* first, size_t count, int32_t timeout) {
  Bridge& bridge = own(first->stream).bridge;
  const std::span polled(first, count);
  std::vector<Bridge::Id> ids;
  for (const auto& one : polled) {
    ids.push_back(own(one.stream).id);
    if ((one.events & POLLOUT) != 0) timeout = 0;
  }
  bridge.wait(ids, limit_of(timeout));
  ssize_t ready = 0;
  for (auto& one : polled) {
    one.revents = one.events & (bridge.has_news(own(one.stream).id) ? POLLIN | POLLOUT : POLLOUT);
    if (one.revents != 0) ++ready;
  }
  return ready;
}

}  // namespace

mongoc_stream_t* open_bridged_stream(const mongoc_uri_t* /*uri*/, const mongoc_host_list_t* host, void* bridge,
                                     bson_error_t* error) {
  // A server names its peers, and the library would take a path for a Unix socket.
  const auto address = server_address(host->host, "", host->port);
  if (!address) {
    *error = {.domain = MONGOC_ERROR_STREAM, .code = MONGOC_ERROR_STREAM_CONNECT, .message = "not a TCP address"};
    return nullptr;
  }
  const mongoc_stream_t methods{
      .destroy = destroy,
      .close = [](mongoc_stream_t*) { return 0; },
      .flush = [](mongoc_stream_t*) { return 0; },
      .writev = write_all,
      .readv = read_some,
      .check_closed = [](mongoc_stream_t* stream) { return own(stream).bridge.has_ended(own(stream).id); },
      .poll = poll_all};
  auto& lender = *static_cast<Bridge*>(bridge);
  return new BridgedStream{methods, lender, lender.open(*address)};
}

}  // namespace spate::db
