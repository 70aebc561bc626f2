#pragma once

#include <string>
#include <vector>

#include "spec/files/manifest_file.h"

// Turns advised edits into the lines to change in a file, and into kubectl commands.
namespace spate::advise {

// One field that differs between two manifests. It holds nothing else of them, so printing it shows no secret.
struct Change {
  std::string parent;  // The mapping that holds the field, as in "spec.triggers[0].metadata".
  std::string key;
  std::string pointer;     // The field as a JSON Pointer.
  int line = 0;            // Of the field, or else of its parent.
  Json before;             // Null if the field is added.
  Json after;              // Null if the field is removed.
  bool was_empty = false;  // The key is there with no value.
};

// In the order of their lines. No edit adds to a list or removes from one.
std::vector<Change> find_changes(const Manifest& before, JsonView after);
// The changes as lines of YAML that begin with - or +, under a heading for each place. An empty `file` leaves out the
// file and the line.
std::vector<std::string> describe_changes(const std::vector<Change>& changes, const std::string& file);
// Says which changes are on a line that another of `manifests` has too, as it does through a YAML alias.
std::vector<std::string> describe_shared_lines(const std::vector<Change>& changes, const Manifest& object,
                                               const std::vector<Manifest>& manifests);
// `kubectl` is that word and the flags that select the cluster.
std::vector<std::string> kubectl_commands(const std::vector<Change>& changes, const Manifest& before,
                                          std::vector<std::string> kubectl);
// Joins the words so that a POSIX shell gives them back unchanged.
std::string shell_command(const std::vector<std::string>& words);

}  // namespace spate::advise
