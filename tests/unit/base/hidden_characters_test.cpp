#include "base/hidden_characters.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <boost/locale/utf.hpp>
#include <iterator>
#include <string>
#include <vector>

#include "base/json.h"
#include "base/text.h"
#include "spec/yaml/yaml.h"
#include "support/random_text.h"

namespace spate {
namespace {

// Builds the text at run time, so that this file holds no literal that reorders it in an editor.
std::string utf8(std::initializer_list<char32_t> points) {
  std::string text;
  for (const char32_t point : points) boost::locale::utf::utf_traits<char>::encode(point, std::back_inserter(text));
  return text;
}

std::vector<std::string> always_hidden() {
  std::vector<std::string> texts;
  for (const char32_t point :
       {0x1b,   0x7f,   0x85,   0x9b,   0xad,   0x61c,  0x200b, 0x200e, 0x200f, 0x2028,  0x2029,
        0x202a, 0x202d, 0x202e, 0x2060, 0x2066, 0x2069, 0x3164, 0xfeff, 0xfff9, 0x1d173, 0xe0041})
    texts.push_back(utf8({point}));
  return texts;
}

TEST(HiddenCharacters, AreEscapedForPeople) {
  const std::pair<std::string, const char*> rows[] = {
      {utf8({'a', 0x202e, 'b'}), R"(a\u202eb)"},
      {utf8({0x9b, '\n'}), R"(\xc2\x9b\n)"},
      {utf8({0x1f3f4, 0xe0041}), "\U0001F3F4\\U000e0041"},
      {utf8({'a', 0x200d, 'b', 0xfe0f}), R"(a\u200db\ufe0f)"},
      {utf8({0xe9, 0xfe00, 0xfe01}), "\u00e9\ufe00\\ufe01"},
      {utf8({0xe9, 0x200c, 0x200c}), "\u00e9\u200c\\u200c"},
      {"\xe2\x80", R"(\xe2\x80)"},
  };
  for (const auto& [text, want] : rows) EXPECT_EQ(printable(text), want);
}

TEST(HiddenCharacters, AreNotThoseOfOrdinaryText) {
  const std::string texts[] = {
      "größe 队列 очередь תור",
      utf8({0x645, 0x6cc, 0x200c, 0x631, 0x648, 0x645}),                      // Persian, with a non-joiner.
      utf8({'P', 'D', 'F', 0x200c, 0x647, 0x627}),                            // The same after a Latin word.
      utf8({0x1f469, 0x1f3fd, 0x200d, 0x1f4bb}),                              // A joined emoji.
      utf8({0x1f3f3, 0xfe0f, 0x200d, 0x1f308}),                               // One with a selector.
      utf8({'1', 0xfe0f, 0x20e3}),                                            // A keycap.
      utf8({0x1f3f4, 0xe0067, 0xe0062, 0xe0077, 0xe006c, 0xe0073, 0xe007f}),  // The flag of Wales.
  };
  for (const std::string& text : texts) {
    EXPECT_EQ(printable(text), text);
    EXPECT_EQ(Json(text).dump(), '"' + text + '"');
  }
}

TEST(HiddenCharacters, NeverComeOutAndDataKeepsItsValue) {
  const std::vector<std::string> hidden = always_hidden();
  std::vector<std::string> pieces = hidden;
  for (int copy = 0; copy < 3; ++copy) {
    pieces.insert(pieces.end(), {"a", "E", "1", " ", "\\", "\"", "'", ": ", "\n", "é", "队", utf8({0x1f469}),
                                 utf8({0x200c}), utf8({0x200d}), utf8({0xfe0f}), utf8({0x20e3})});
  }
  for (unsigned seed = 0; seed < 2000; ++seed) {
    RandomText random(seed);
    const std::string text = random.from(pieces, 8);
    const Json value = Json::object({{"k" + random.from(pieces, 3), Json::array({text, "a" + text})}});
    const std::string shown = printable(text);
    const std::string json = value.dump();
    const std::string yaml = to_yaml(value);
    SCOPED_TRACE(fmt::format("seed {}: {}", seed, json));
    for (const std::string& character : hidden)
      ASSERT_FALSE(shown.contains(character) || json.contains(character) || yaml.contains(character));
    ASSERT_EQ(printable(shown), shown);
    ASSERT_TRUE(Json::parse(json).value() == value);
    ASSERT_TRUE(parse_yaml(yaml).value() == value) << yaml;
  }
}

}  // namespace
}  // namespace spate
