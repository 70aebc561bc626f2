#include "local/files/watched_files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <set>
#include <system_error>

namespace spate {
namespace {

constexpr Duration kPollInterval = 250ms;
constexpr Duration kPausePerFile = 500us;  // Keeps a folder of thousands of files cheap at rest.
// The stamps of paths that are not regular files.
constexpr auto kStream = "stream";
constexpr auto kFolder = "folder";

// A file's identity, size and times, as text to compare between polls.
std::string stamp_of(const std::string& path) {
  if (path == "-") return kStream;
  struct stat file{};
  if (stat(path.c_str(), &file) != 0) return fmt::format("error {}", errno);
  if (S_ISDIR(file.st_mode)) return kFolder;
  if (!S_ISREG(file.st_mode)) return kStream;
  return fmt::format("{} {} {} {}.{} {}.{}", file.st_dev, file.st_ino, file.st_size, file.st_mtim.tv_sec,
                     file.st_mtim.tv_nsec, file.st_ctim.tv_sec, file.st_ctim.tv_nsec);
}

ManifestFile unusable(const std::string& path, std::string cause, std::string fix) {
  return {.problems = {{.file = path, .problem = {.cause = std::move(cause), .fix = std::move(fix)}}}};
}

ManifestFile content_of(const std::string& path, const std::string& stamp, bool at_start) {
  if (stamp == kFolder) {
    const auto paths = manifest_paths(path);
    return unusable(path, paths ? "holds no .yaml, .yml or .json file" : paths.error().message,
                    "name a folder of manifests, or the files themselves");
  }
  // Reading a pipe or a device now could block the event loop for ever.
  if (stamp == kStream && !at_start) return unusable(path, "is no longer a regular file", "put the file back");
  ManifestFile content = load_manifests(path);
  for (FileProblem& found : content.problems) {
    if (found.problem.fix.empty()) found.problem.fix = "check the path, and that spate may read the file";
  }
  return content;
}

// True for anything but a regular file: a pipe is read to its end, so it is never half written.
bool ends_with_newline(const std::string& path, const std::string& stamp) {
  if (stamp == kStream || stamp == kFolder) return true;
  const int file = open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  if (file < 0) return true;
  char last = '\n';
  const bool has_last = lseek(file, -1, SEEK_END) >= 0 && read(file, &last, 1) == 1;
  close(file);
  return !has_last || last == '\n';
}

std::string absolute_path(const std::string& path) {
  std::error_code error;
  const auto absolute = std::filesystem::absolute(path, error);
  // Removing ".." could name another file, if a symbolic link comes before it.
  return error ? path : (path.contains("..") ? absolute : absolute.lexically_normal()).native();
}

}  // namespace

WatchedFiles::WatchedFiles(const std::vector<std::string>& arguments) {
  for (const auto& path : arguments) arguments_.push_back({.path = path, .files = {path}});
}

std::vector<std::string> WatchedFiles::paths() const {
  std::vector<std::string> paths;
  for (const Argument& argument : arguments_) {
    if (stamp_of(argument.path) != kStream) paths.push_back(absolute_path(argument.path));
  }
  return paths;
}

std::vector<WatchedFiles::FileStamp> WatchedFiles::stat_files() {
  std::vector<FileStamp> stamps;
  std::set<std::string> seen;
  for (Argument& argument : arguments_) {
    // A folder that is gone or empty keeps its list of files, so that they count as missing, not as removed on purpose.
    auto listed = manifest_paths(argument.path);
    if (listed && !listed->empty() && access(argument.path.c_str(), F_OK) == 0 &&
        stamp_of(listed->front()) != kFolder) {
      argument.files = std::move(*listed);
    }
    for (const auto& path : argument.files) {
      if (seen.insert(path).second) stamps.push_back({path, stamp_of(path)});
    }
  }
  return stamps;
}

std::vector<LoadedFile> WatchedFiles::load() {
  const bool at_start = loaded_.empty();
  loaded_ = stat_files();
  auto before = std::exchange(cache_, {});
  std::vector<LoadedFile> files;
  for (const FileStamp& current : loaded_) {
    const auto& [path, stamp] = current;
    LoadedFile& file = cache_[current] = std::move(before[current]);
    if (!file.content) {
      file = {path, std::make_shared<const ManifestFile>(content_of(path, stamp, at_start)),
              ends_with_newline(path, stamp)};
    }
    files.push_back(file);
  }
  return files;
}

Task<std::optional<std::vector<LoadedFile>>> WatchedFiles::next_edit(Time deadline) {
  const Loop& loop = co_await ThisLoop();
  bool edited = false;
  for (std::vector<FileStamp> earlier = loaded_;;) {
    co_await sleep_for(std::max(kPollInterval, kPausePerFile * static_cast<int64_t>(earlier.size())));
    std::vector<FileStamp> now = stat_files();
    if (now != earlier) {
      edited = true;
    } else if (edited) {
      std::vector<LoadedFile> files = load();
      if (stat_files() == now) co_return files;
    } else if (loop.now() >= deadline) {
      co_return std::nullopt;
    }
    earlier = std::move(now);
  }
}

}  // namespace spate
