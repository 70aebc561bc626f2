#include <algorithm>

#include "base/text.h"
#include "cli/command.h"
#include "cli/trigger_reference.h"
#include "sources/catalog.h"

namespace spate {
namespace {

class Triggers final : public Command {
 public:
  std::string name() const override { return "triggers"; }
  std::string summary() const override { return "List the trigger types, or the parameters of one"; }
  std::vector<Flag> flags() override {
    return {{.name = "TYPE", .help = "The type to describe", .value = &type_},
            {.name = "--markdown", .help = "Print the reference of all types", .value = &markdown_}};
  }

  int run() override {
    const SourceCatalog& catalog = source_catalog();
    if (type_.empty() || markdown_) {
      fmt::print("{}", markdown_ ? markdown_reference(catalog) : describe_types(catalog));
      return 0;
    }
    if (const auto type = std::ranges::find(catalog, type_, &SourceType::name); type != catalog.end()) {
      fmt::print("{}", describe_type(*type));
      return 0;
    }
    std::vector<std::string> names;
    for (const auto& known : catalog) names.push_back(known.name);
    fmt::print(stderr, "there is no trigger type {}; {}\n", quote(type_),
               suggest(type_, names, "the types are " + join(names, ", ")));
    return 1;
  }

 private:
  std::string type_;
  bool markdown_ = false;
};

}  // namespace

namespace commands {
void triggers(Commands& all) { all.push_back(std::make_unique<Triggers>()); }
}  // namespace commands

}  // namespace spate
