#include "local/process/worker_lookup.h"

#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <filesystem>
#include <system_error>

#include "base/file.h"
#include "base/text.h"

namespace spate {
namespace {

// Programs differ in whether they add the domain to the host's name.
bool is_this_machine(std::string_view host) {
  utsname machine{};
  uname(&machine);
  const auto without_domain = [](std::string_view name) { return name.substr(0, name.find('.')); };
  return without_domain(host) == without_domain(machine.nodename);
}

// The local port of each TCP socket, by what a file descriptor's link shows for the socket.
std::map<std::string, uint16_t> read_socket_ports() {
  // Positions in a line of /proc/net/tcp: see proc(5).
  constexpr size_t kLocalAddress = 1;
  constexpr size_t kInode = 9;
  std::map<std::string, uint16_t> ports;
  for (const char* table : {"/proc/net/tcp", "/proc/net/tcp6"}) {
    for (const std::string& line : split(read_file(table).value_or(""), '\n')) {
      const auto fields = split(line, ' ');
      if (fields.size() <= kInode) continue;
      const std::string port = fields[kLocalAddress].substr(fields[kLocalAddress].find(':') + 1);
      ports["socket:[" + fields[kInode] + "]"] = static_cast<uint16_t>(std::strtoull(port.c_str(), nullptr, 16));
    }
  }
  return ports;
}

// Empty if the folder is gone, as it is once its process has ended.
std::vector<std::filesystem::path> list_folder(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> paths;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error))
    paths.push_back(entry->path());
  return paths;
}

}  // namespace

std::string WorkerLookup::operator()(const Worker& worker) {
  if (worker.pid > 0) return is_this_machine(worker.host) ? of_process(worker.pid) : "";
  if (worker.port == 0) return of_pid_in_name(worker.name);
  return of_connection(worker.port);
}

std::string WorkerLookup::of_process(int64_t pid) const {
  const auto found = replica_by_session_.find(pid > 0 && pid <= INT32_MAX ? getsid(static_cast<pid_t>(pid)) : -1);
  return found == replica_by_session_.end() ? "" : found->second;
}

// A consumer's name is often made of its host's name and its pid.
std::string WorkerLookup::of_pid_in_name(std::string_view name) const {
  std::string words(name);
  std::ranges::replace_if(words, [](unsigned char c) { return std::isalnum(c) == 0; }, ' ');
  for (const std::string& word : split(words, ' ')) {
    if (std::string replica = of_process(parse_integer(word).value_or(0)); !replica.empty()) return replica;
  }
  return "";
}

std::string WorkerLookup::of_connection(uint16_t port) {
  if (!replica_by_port_) {
    replica_by_port_.emplace();
    const auto ports = read_socket_ports();
    for (const auto& process : list_folder("/proc")) {
      const std::string replica = of_process(parse_integer(process.filename().string()).value_or(0));
      if (replica.empty()) continue;
      for (const auto& descriptor : list_folder(process / "fd")) {
        std::error_code ignored;
        const auto socket = ports.find(std::filesystem::read_symlink(descriptor, ignored).string());
        if (socket != ports.end()) (*replica_by_port_)[socket->second] = replica;
      }
    }
  }
  return (*replica_by_port_)[port];
}

}  // namespace spate
