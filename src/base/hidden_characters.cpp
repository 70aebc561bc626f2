#include "base/hidden_characters.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <boost/locale/utf.hpp>
#include <span>

namespace spate {
namespace {

struct Range {
  char32_t first, last;
};

constexpr char32_t kDelete = 0x7f;
constexpr char32_t kLastOfBasicPlane = 0xffff;

// The controls, Unicode's Default_Ignorable_Code_Point, the line and paragraph separators, and the annotation marks.
constexpr auto kWithoutGlyph = std::to_array<Range>({
    {0x00, 0x1f},        // C0 controls.
    {0x7f, 0x9f},        // DEL and the C1 controls.
    {0xad, 0xad},        // Soft hyphen.
    {0x34f, 0x34f},      // Combining grapheme joiner.
    {0x61c, 0x61c},      // Arabic letter mark.
    {0x115f, 0x1160},    // Hangul fillers.
    {0x17b4, 0x17b5},    // Khmer inherent vowels.
    {0x180b, 0x180f},    // Mongolian selectors and vowel separator.
    {0x200b, 0x200f},    // Zero-width space, joiners and direction marks.
    {0x2028, 0x202e},    // Line and paragraph separators, embeddings and overrides.
    {0x2060, 0x206f},    // Word joiner, invisible operators and isolates.
    {0x3164, 0x3164},    // Hangul filler.
    {0xfe00, 0xfe0f},    // Variation selectors.
    {0xfeff, 0xfeff},    // Byte order mark.
    {0xffa0, 0xffa0},    // Halfwidth Hangul filler.
    {0xfff0, 0xfffb},    // Interlinear annotation.
    {0x1bca0, 0x1bca3},  // Shorthand format controls.
    {0x1d173, 0x1d17a},  // Musical format controls.
    {0xe0000, 0xe0fff},  // Tags, and more variation selectors.
});
constexpr auto kJoiners = std::to_array<Range>({{0x200c, 0x200d}});
constexpr auto kSelectors = std::to_array<Range>({{0x180b, 0x180f}, {0xfe00, 0xfe0f}, {0xe0100, 0xe01ef}});

// The only emoji that are spelled with tags: the flags of England, Scotland and Wales.
constexpr auto kFlags =
    std::to_array<std::string_view>({"\U0001F3F4\U000E0067\U000E0062\U000E0065\U000E006E\U000E0067\U000E007F",
                                     "\U0001F3F4\U000E0067\U000E0062\U000E0073\U000E0063\U000E0074\U000E007F",
                                     "\U0001F3F4\U000E0067\U000E0062\U000E0077\U000E006C\U000E0073\U000E007F"});

bool is_in(std::span<const Range> ranges, char32_t point) {
  return std::ranges::any_of(ranges, [point](Range range) { return point >= range.first && point <= range.last; });
}

bool is_glyph_beyond_ascii(char32_t point) { return point > kDelete && !is_in(kWithoutGlyph, point); }

// Decodes the start of the text, without judging whether it is hidden.
Character first_of(std::string_view text) {
  namespace utf = boost::locale::utf;
  const char* end = text.begin();
  const utf::code_point point = utf::utf_traits<char>::decode(end, text.end());
  if (point == utf::illegal || point == utf::incomplete) return {text.substr(0, 1), 0, Character::Kind::invalid};
  for (const std::string_view flag : kFlags) {
    if (point > kLastOfBasicPlane && text.starts_with(flag)) return {text.substr(0, flag.size()), point};
  }
  return {{text.begin(), end}, point};
}

}  // namespace

Character CharacterScanner::next() {
  Character character = first_of(rest_);
  rest_.remove_prefix(character.bytes.size());
  if (character.kind == Character::Kind::shown && !is_shown(character.point)) character.kind = Character::Kind::hidden;
  previous_ = character.kind == Character::Kind::shown ? character.point : 0;
  return character;
}

// A run of joiners or selectors could carry a hidden message, and one amid ASCII makes two names look the same.
bool CharacterScanner::is_shown(char32_t point) const {
  if (point < kDelete) return point >= ' ';
  if (!is_in(kWithoutGlyph, point)) return true;
  if (is_in(kSelectors, point)) {
    constexpr char32_t kKeycap = 0x20e3;
    return is_glyph_beyond_ascii(previous_) ||
           (previous_ != 0 && previous_ < kDelete && first_of(rest_).point == kKeycap);
  }
  if (!is_in(kJoiners, point) || previous_ == 0 || is_in(kJoiners, previous_)) return false;
  return is_glyph_beyond_ascii(previous_) || is_glyph_beyond_ascii(first_of(rest_).point);
}

std::string escape_code_point(char32_t point, EscapeSyntax syntax) {
  const uint32_t number = point;
  if (point <= kLastOfBasicPlane) return fmt::format("\\u{:04x}", number);
  if (syntax == EscapeSyntax::yaml) return fmt::format("\\U{:08x}", number);
  const uint32_t offset = number - 0x10000;
  return fmt::format("\\u{:04x}\\u{:04x}", 0xd800 + (offset >> 10), 0xdc00 + (offset & 0x3ff));
}

std::string escape_hidden(std::string text, EscapeSyntax syntax) {
  if (std::ranges::all_of(text, [](char c) { return static_cast<unsigned char>(c) < kDelete; })) return text;
  std::string escaped;
  escaped.reserve(text.size());
  for (CharacterScanner scanner(text); !scanner.at_end();) {
    const Character character = scanner.next();
    if (character.kind == Character::Kind::hidden && character.point >= kDelete) {
      escaped += escape_code_point(character.point, syntax);
    } else {
      escaped += character.bytes;
    }
  }
  return escaped;
}

}  // namespace spate
