#pragma once

#include <random>
#include <string>
#include <vector>

namespace spate {

// Seeded choices for property tests.
class RandomText {
 public:
  explicit RandomText(unsigned seed) : engine_(seed) {}

  size_t below(size_t bound) { return engine_() % bound; }

  // Up to `most` of the pieces, in any order.
  std::string from(const std::vector<std::string>& pieces, size_t most) {
    std::string text;
    for (size_t count = below(most + 1); count > 0; --count) text += pieces[below(pieces.size())];
    return text;
  }

  std::string bytes(size_t most) {
    std::string text(below(most + 1), '\0');
    for (char& byte : text) byte = static_cast<char>(below(256));
    return text;
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace spate
