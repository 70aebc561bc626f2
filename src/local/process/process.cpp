#include "local/process/process.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>

namespace spate {
namespace {

constexpr Duration kPartialLineTimeout = 1s;
constexpr Duration kGroupPollInterval = 20ms;

}  // namespace

std::string Exit::text() const { return signal == 0 ? fmt::format("exit code {}", code) : "signal " + signal_name(); }

std::string Exit::signal_name() const {
  const char* name = sigabbrev_np(signal);
  return name != nullptr ? fmt::format("SIG{}", name) : std::to_string(signal);
}

Result<std::unique_ptr<Process>> Process::start(ProcessHost& host, const Launch& launch, const std::string& name) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return fail("{} (fix: raise ulimit -Hn)", std::strerror(errno));
  fcntl(ends[0], F_SETFL, O_NONBLOCK);
  std::unique_ptr<Process> process(new Process(host, ends[0], name));
  const auto child = host.spawn(launch, ends[1], [self = process.get()](int status) {
    self->status_ = status;
    self->ended_.notify_all();
  });
  close(ends[1]);
  TRY(process->child_, child);
  return process;
}

Process::Process(ProcessHost& host, int output, const std::string& name)
    : host_(host),
      output_(host.loop(), output),
      lines_(name + " | "),
      grace_over_(host.loop(),
                  [this] {
                    killed_ = true;
                    kill(-pid(), SIGKILL);
                  }),
      forwarding_(host.loop(), forward_output()) {}

Process::~Process() { clean_up(); }

void Process::stop(Duration grace) {
  if (std::exchange(stopping_, true) || cleaned_up_) return;
  if (!status_) kill(pid(), SIGTERM);
  grace_over_.after(grace);
}

Task<Exit> Process::wait() {
  while (!status_) co_await ended_.wait();
  if (stopping_ && !cleaned_up_) {
    // A shell that only wraps the real worker dies of SIGTERM without passing it on.
    kill(-pid(), SIGTERM);
    while (!killed_ && kill(-pid(), 0) == 0) co_await sleep_for(kGroupPollInterval);
  }
  clean_up();
  if (WIFSIGNALED(*status_)) co_return Exit{.signal = WTERMSIG(*status_), .killed_after_grace = killed_};
  co_return Exit{.code = WEXITSTATUS(*status_), .killed_after_grace = killed_};
}

Task<> Process::forward_output() {
  const Loop& loop = host_.loop();
  while (true) {
    co_await host_.output().wait_for_room();
    const ssize_t count = read_output();
    if (count == 0) break;
    if (count > 0) {
      co_await sleep_until(loop.now());  // Sockets and other workers get their turn.
    } else if (!co_await output_.readable(lines_.has_partial_line() ? line_began_ + kPartialLineTimeout : kNever)) {
      host_.output().write(lines_.flush());
    }
  }
  host_.output().write(lines_.flush());
}

ssize_t Process::read_output() {
  std::array<char, 16384> chunk;
  const ssize_t count = read(output_.fd(), chunk.data(), chunk.size());
  if (count <= 0) return count;
  const bool continues_line = lines_.has_partial_line();
  const std::string lines = lines_.take({chunk.data(), static_cast<size_t>(count)});
  if (!continues_line || !lines.empty()) line_began_ = host_.loop().now();
  host_.output().write(lines);
  return count;
}

void Process::clean_up() {
  if (std::exchange(cleaned_up_, true) || pid() < 0) return;
  grace_over_.cancel();
  host_.kill_tree(child_);
  forwarding_ = {};
  // Reads only the output that is in the pipe now, because a descendant may keep writing until it is killed.
  int unread = 0;
  ioctl(output_.fd(), FIONREAD, &unread);
  for (ssize_t count = 0; unread > 0 && (count = read_output()) > 0;) unread -= static_cast<int>(count);
  host_.output().write(lines_.flush());
}

}  // namespace spate
