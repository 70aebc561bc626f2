// `spate migrate` converts KEDA 1.x objects, the objects of KEDA's HTTP add-on, and HPAs on cpu and memory to current
// ScaledObjects and ScaledJobs. It prints the manifests to standard output, and notes on the changes to standard error.

#include <algorithm>
#include <iterator>

#include "base/file.h"
#include "base/text.h"
#include "cli/setup/command.h"
#include "engine/file_store.h"
#include "sources/types/catalog.h"
#include "spec/migrate/migration.h"
#include "spec/yaml/node.h"
#include "validate/check.h"

namespace spate::commands {
namespace {

class Migrate final : public Command {
 public:
  Migrate() : Command("migrate", "Convert KEDA 1.x objects, HTTPScaledObjects and HPAs to current manifests") {}
  std::vector<Flag> flags() override { return {manifest_files_argument(paths_)}; }

  int run() override {
    for (const auto& path : paths_) read_path(path);
    for (const auto& [file, text] : files_) add_result(migrate(file, text, add_on_));
    if (!all_.unreadable && all_.converted + all_.unchanged == 0) refuse(paths_.front(), "holds no manifest");
    // If an input is unreadable, print nothing: partial output would make `kubectl apply --prune` delete the rest.
    if (!all_.unreadable) {
      fmt::print("{}", all_.text);
      check_output();
    }
    int errors = 0;
    for (const FileProblem& note : all_.notes) {
      errors += note.problem.severity == Severity::error ? 1 : 0;
      fmt::print(stderr, "{}\n", replace_all(note.text(), ": warning: ", ": note: "));
    }
    if (!all_.unreadable)
      fmt::print(stderr, "{} converted, {} unchanged, {} to mend\n", all_.converted, all_.unchanged, errors);
    return errors == 0 ? 0 : 1;
  }

 private:
  void refuse(const std::string& file, std::string cause) {
    all_.notes.push_back({.file = file, .problem = {.cause = std::move(cause)}});
    all_.unreadable = true;
  }

  void read_path(const std::string& path) {
    const auto files = manifest_paths(path);
    if (!files) return refuse(path, files.error().message);
    for (const auto& file : *files) {
      auto text = read_file(file == "-" ? "/dev/stdin" : file, YamlLimits::kBytes);
      if (!text) return refuse(file, "cannot be read: " + text.error().message);
      add_on_.add(parse_manifests(file, *text).manifests);
      files_.emplace_back(file == "-" ? "<stdin>" : file, std::move(*text));
    }
  }

  void add_result(MigrationResult one) {
    all_.text += one.text;
    all_.converted += one.converted;
    all_.unchanged += one.unchanged;
    all_.unreadable = all_.unreadable || one.unreadable;
    std::ranges::move(one.notes, std::back_inserter(all_.notes));
  }

  void check_output() {
    const ManifestFile output = parse_manifests("<output>", all_.text);
    FileStore store(FileStore::Mode::offline);
    store.replace(output.manifests);
    for (const auto& problems : {output.problems, check_manifests(output.manifests, source_catalog(), store)}) {
      std::ranges::copy_if(problems, std::back_inserter(all_.notes),
                           [](const FileProblem& found) { return found.problem.severity == Severity::error; });
    }
  }

  std::vector<std::string> paths_;
  std::vector<std::pair<std::string, std::string>> files_;  // The name and the text of each.
  HttpAddOn add_on_;
  MigrationResult all_;
};

}  // namespace

void migrate(Commands& all) { all.push_back(std::make_unique<Migrate>()); }

}  // namespace spate::commands
