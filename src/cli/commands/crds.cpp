#include "cli/command.h"
#include "spec/kinds.h"
#include "spec/yaml.h"

namespace spate {
namespace {

class Crds final : public Command {
 public:
  std::string name() const override { return "crds"; }
  std::string summary() const override { return "Print the CustomResourceDefinitions, for `kubectl apply -f -`"; }

  int run() override {
    for (const auto& kind : our_kinds()) fmt::print("---\n{}", to_yaml(custom_resource_definition(kind)));
    return 0;
  }
};

}  // namespace

namespace commands {
void crds(Commands& all) { all.push_back(std::make_unique<Crds>()); }
}  // namespace commands

}  // namespace spate
