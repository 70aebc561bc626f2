#pragma once

#include "base/task.h"
#include "spec/files/manifest_file.h"

namespace spate {

// A manifest file as it was last read.
struct LoadedFile {
  std::string path;
  std::shared_ptr<const ManifestFile> content;
  bool ends_with_newline = true;  // If false, the program writing the file may have paused inside a value.
};

// Loads the manifest files and folders named on the command line, and watches them for edits. It polls instead of using
// inotify, because polling works for every way of saving a file, through symbolic links, and on any file system.
class WatchedFiles {
 public:
  explicit WatchedFiles(const std::vector<std::string>& arguments);

  // The absolute paths of the files and folders, without pipes, which cannot be read again.
  std::vector<std::string> paths() const;
  // Returns all the files, and rereads only those that changed since the last call. A pipe is read only once.
  std::vector<LoadedFile> load();
  // Waits until the files have changed and then stayed the same for two polls, and loads them. Returns nothing if no
  // change has come by `deadline`.
  Task<std::optional<std::vector<LoadedFile>>> next_edit(Time deadline);

 private:
  struct Argument {
    std::string path;
    std::vector<std::string> files;
  };
  struct FileStamp {
    std::string path;
    std::string stamp;  // Changes whenever the content may have changed.

    auto operator<=>(const FileStamp&) const = default;
  };

  std::vector<FileStamp> stat_files();

  std::vector<Argument> arguments_;
  std::vector<FileStamp> loaded_;
  std::map<FileStamp, LoadedFile> cache_;
};

}  // namespace spate
