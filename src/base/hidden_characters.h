#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace spate {

// Finds and escapes the characters that a terminal or a page would act on or leave unseen, and with which outside text
// could therefore hide, reorder or forge what is shown.

struct Character {
  enum class Kind : uint8_t {
    shown,
    hidden,   // A control, a direction mark, a line separator, or anything else that has no glyph.
    invalid,  // One byte that is not UTF-8.
  };

  std::string_view bytes;
  char32_t point = 0;
  Kind kind = Kind::shown;
};

// Splits text into characters. A joiner or a variation selector counts as shown where a script or an emoji needs it.
class CharacterScanner {
 public:
  explicit CharacterScanner(std::string_view text) : rest_(text) {}

  bool at_end() const { return rest_.empty(); }
  Character next();

 private:
  bool is_shown(char32_t point) const;

  std::string_view rest_;
  char32_t previous_ = 0;  // 0 unless the previous character is shown.
};

// The two differ above U+FFFF, where JSON has a surrogate pair and YAML has `\U` with eight digits.
enum class EscapeSyntax : uint8_t { json, yaml };

std::string escape_code_point(char32_t point, EscapeSyntax syntax);
// Escapes the hidden characters from DEL upwards, which JSON's and YAML's own writers may leave as they are. The text
// parses to the same value if they all stand between double quotes.
std::string escape_hidden(std::string text, EscapeSyntax syntax);

}  // namespace spate
