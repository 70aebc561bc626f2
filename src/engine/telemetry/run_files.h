#pragma once

#include <map>
#include <string>
#include <vector>

#include "spec/objects/object_meta.h"

namespace spate {

struct Snapshot;

// The files that `spate run` follows, and what is wrong in them at present, for the live API. A controller has none.
struct RunFiles {
  struct Mistake {
    std::string file;
    int line = 0;        // 0 if it is about the whole file.
    std::string object;  // As in "ScaledObject shop/mailer". Empty if the mistake is in no object.
    std::string cause;   // With the field.
    std::string fix;

    // "file:line: object: cause (fix: …)"
    std::string text() const;
  };

  // How `refused_edits` and `invalid_authentications` name an object.
  static std::string key_of(const ObjectMeta& meta) { return meta.kind + " " + meta.ns + "/" + meta.name; }

  // Adds to a running object's snapshot the errors that keep it from being what the files say.
  void add_errors_to(Snapshot& snapshot) const;

  std::vector<std::string> paths;  // Absolute, and each a file or a folder.
  std::vector<Mistake> mistakes;   // The errors that the state of no object shows, and those in no object.
  // For each ScaledObject and ScaledJob that goes on as it was before an edit: the errors, with file, line and fix.
  std::map<std::string, std::string> refused_edits;
  // The same for each that runs without one of its TriggerAuthentications, because that has never been valid.
  std::map<std::string, std::string> invalid_authentications;
};

}  // namespace spate
