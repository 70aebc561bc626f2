#pragma once

#include <optional>

#include "base/json.h"
#include "spec/objects/trigger.h"

// One NetworkPolicy, and how its parts match labels, addresses and ports. Only what concerns TCP is kept.
namespace spate::network_policy {

// The label that the API server gives every namespace, with its name.
inline constexpr std::string_view kNamespaceNameLabel = "kubernetes.io/metadata.name";

// Not everything is known of a pod that has yet to be created, or of a namespace that spate may not read, so a test has
// three outcomes. `std::min` is their "and", and `std::max` is their "or".
enum class Match : uint8_t { no, maybe, yes };

// The labels of a pod or a namespace, as far as they are known.
struct Labels {
  TextMap known;
  std::vector<std::string> unknown_keys;  // These labels may be present, with any value.
  bool partial = false;                   // So may any label that is not in `known`.

  // NOLINTNEXTLINE(modernize-use-nullptr): misfires on a defaulted comparison.
  auto operator<=>(const Labels&) const = default;
};

// A `podSelector` or a `namespaceSelector`. An empty one matches everything.
class Selector {
 public:
  explicit Selector(JsonView selector = {});

  Match match(const Labels& labels) const;
  // Whether it picks namespaces by nothing but their names, and picks none outside `names`.
  bool picks_only_from(const std::vector<std::string>& names) const;

 private:
  struct Term {
    enum class Operator : uint8_t { in, not_in, exists, does_not_exist, unknown };

    std::string key;
    Operator operation = Operator::in;
    std::vector<std::string> values;

    Match match(const Labels& labels) const;
  };

  std::vector<Term> terms_;
};

// The addresses from `first` to `last`, each as the 4 or 16 bytes that `ip_bytes` gives.
struct AddressRange {
  std::string first;
  std::string last;

  // Accepts CIDR notation. The range is empty if the text is anything else.
  static AddressRange parse(std::string_view cidr);
  // Whether an address that is known to lie in `other` lies in this range.
  Match match(const AddressRange& other) const;
  bool empty() const { return first.empty(); }
};

struct IpBlock {
  AddressRange cidr;
  std::vector<AddressRange> except;

  Match match(const AddressRange& addresses) const;
};

// An item of `from` or `to`.
struct Peer {
  std::optional<IpBlock> block;        // If it is set, the selectors are not used.
  std::optional<Selector> namespaces;  // If it is not set, only the policy's own namespace.
  Selector pods;
};

// A TCP port that is known to lie from `first` to `last`, or an item of a rule's `ports`.
struct PortRange {
  int first = 1;
  int last = UINT16_MAX;
  std::string name;  // Of a container port, or empty. In a rule, it takes the place of the numbers.
};

struct Rule {
  std::vector<Peer> peers;       // Empty for every peer.
  std::vector<PortRange> ports;  // Never empty.
};

enum class Direction : uint8_t { ingress, egress };

struct Policy {
  std::string ns;
  std::string name;
  Selector pods;
  // Each is unset if the policy does not isolate its pods in that direction.
  std::optional<std::vector<Rule>> ingress;
  std::optional<std::vector<Rule>> egress;

  const std::optional<std::vector<Rule>>& rules(Direction direction) const {
    return direction == Direction::ingress ? ingress : egress;
  }
};

Policy parse_policy(JsonView manifest);

}  // namespace spate::network_policy
