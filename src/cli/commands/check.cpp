#include <algorithm>
#include <map>

#include "cli/command.h"
#include "engine/file_store.h"
#include "engine/manifest_check.h"
#include "sources/catalog.h"

namespace spate {
namespace {

std::string counted(size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

class Check final : public Command {
 public:
  std::string name() const override { return "check"; }
  std::string summary() const override { return "Check manifests offline, and list every problem with its fix"; }
  std::vector<Flag> flags() override {
    return {{.name = "FILE", .help = "Files, folders, or - for standard input", .value = &paths_, .required = true}};
  }

  int run() override {
    for (const auto& path : paths_) load(path);
    FileStore store(FileStore::Mode::offline);
    store.replace(manifests_);
    std::ranges::move(check_manifests(manifests_, source_catalog(), store), std::back_inserter(problems_));
    // A pipe whose writer failed must not pass.
    if (manifests_.empty() && problems_.empty()) {
      problems_.push_back({.file = paths_.front() == "-" ? "<stdin>" : paths_.front(),
                           .problem = {.cause = "holds no manifest", .fix = "check the path, or what wrote it"}});
    }
    return report();
  }

 private:
  void load(const std::string& path) {
    const auto files = manifest_paths(path);
    if (!files) return problems_.push_back({.file = path, .problem = {.cause = files.error().message}});
    for (const auto& file : *files) {
      if (!file_order_.emplace(file == "-" ? "<stdin>" : file, file_order_.size()).second) continue;
      ManifestFile loaded = load_manifests(file);
      std::ranges::move(loaded.manifests, std::back_inserter(manifests_));
      std::ranges::move(loaded.problems, std::back_inserter(problems_));
    }
  }

  int report() {
    std::multimap<std::pair<size_t, int>, std::string> in_order;
    size_t errors = 0;
    for (const auto& problem : problems_) {
      const auto file = file_order_.find(problem.file);
      in_order.emplace(std::pair(file == file_order_.end() ? 0 : file->second, problem.line), problem.text());
      errors += problem.problem.severity == Severity::error ? 1 : 0;
    }
    for (const auto& [place, text] : in_order) fmt::print("{}\n", text);
    fmt::print("{} in {}: {}, {}\n", counted(manifests_.size(), "object"), counted(file_order_.size(), "file"),
               counted(errors, "error"), counted(problems_.size() - errors, "warning"));
    return errors == 0 ? 0 : 1;
  }

  std::vector<std::string> paths_;
  std::map<std::string, size_t> file_order_;
  std::vector<Manifest> manifests_;
  std::vector<FileProblem> problems_;
};

}  // namespace

namespace commands {
void check(Commands& all) { all.push_back(std::make_unique<Check>()); }
}  // namespace commands

}  // namespace spate
