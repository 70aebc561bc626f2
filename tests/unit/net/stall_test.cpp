// A stall of spate's own process must not be reported as a server's timeout.

#include <array>
#include <thread>

#include "net/http/client.h"
#include "support/loopback.h"

namespace spate {
namespace {

constexpr Duration kTimeout = 400ms;

void stall() { std::this_thread::sleep_for(kTimeout + 50ms); }

Task<bool> becomes_readable(Descriptor& socket) {
  const Loop& loop = co_await ThisLoop();
  co_return co_await socket.readable(loop.now() + kTimeout);
}

TEST(Stall, AReplyThatArrivedMeanwhileComesBeforeItsTimeout) {
  for (const bool while_loop_waits : {false, true}) {
    EventLoop loop;
    std::array<int, 2> ends{};
    ASSERT_EQ(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends.data()), 0);
    Descriptor client(loop, ends[0]);
    const Descriptor server(loop, ends[1]);
    const auto reply_and_stall = [&] {
      EXPECT_EQ(send(server.fd(), "x", 1, 0), 1);
      stall();
    };
    std::optional<bool> replied;
    const Running waiting(loop, detail::store(becomes_readable(client), replied), [&loop] { loop.stop(); });
    Alarm work(loop, [&] { while_loop_waits ? loop.post_from_thread(reply_and_stall) : reply_and_stall(); });
    work.soon();
    loop.run();
    EXPECT_EQ(replied, true) << while_loop_waits;
  }
}

TEST(Stall, AnHttpRequestThatWasNotEvenSentStillGetsItsReply) {
  Loopback net;
  const RecordingServer server(net);
  std::optional<Result<HttpResponse>> reply;
  auto request = net.services.get<HttpClient>().send({.url = server.url(), .timeout = kTimeout});
  const Running sending(net.loop, detail::store(std::move(request), reply), [&net] { net.loop.stop(); });
  Alarm work(net.loop, stall);
  work.soon();
  net.loop.run();
  ASSERT_TRUE(reply);
  EXPECT_TRUE(*reply) << reply->error().message;
}

}  // namespace
}  // namespace spate
