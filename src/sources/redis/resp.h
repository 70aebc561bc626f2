#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

// Encodes commands and parses replies in Redis' wire protocols, RESP2 and RESP3, and explains error replies.
namespace spate::redis {

struct Reply {
  // RESP3's booleans are parsed as integers, sets as arrays, and doubles and big numbers as text.
  enum class Kind { null, integer, text, error, array, map, push };

  // True for an error reply whose text starts with `code`, such as "WRONGTYPE".
  bool is_error(std::string_view code = "") const { return kind == Kind::error && text.starts_with(code); }
  // Looks `name` up in a map, or in the flat array that RESP2 uses for a map. Returns null if it is absent.
  const Reply* find(std::string_view name) const;
  // Like `find`, for an integer. Returns nullopt if it is absent or null.
  std::optional<int64_t> integer_at(std::string_view name) const;
  // About how much memory the reply takes.
  size_t bytes() const;
  bool operator==(const Reply&) const = default;

  Kind kind = Kind::null;
  int64_t integer = 0;
  std::string text;
  std::vector<Reply> items;  // For a map: name, value, name, value.
};

// Turns a Redis error reply, or a reply of an unexpected form, into a message that a user can act on. The kind is
// `denied` if the user, a proxy or a read-only replica does not allow the command.
Error explain(const Reply& reply);

// Returns the count in the reply to a command such as LLEN, or explains why there is none.
Result<int64_t> count_in(const Reply& reply);

// Encodes a command and its arguments.
std::string command(std::span<const std::string> words);
std::string command(std::initializer_list<std::string_view> words);

// An incremental parser, which accepts the bytes in pieces of any size. Do not use it again after an error.
class ReplyParser {
 public:
  // The limits on one reply.
  static constexpr size_t kMostBytes = size_t{8} << 20;
  static constexpr size_t kMostValues = 250'000;
  static constexpr size_t kDeepest = 16;
  static constexpr size_t kLongestLine = size_t{64} << 10;

  // Parses one reply, and removes the bytes that it used from `input`. If it returns nullopt, call it again with the
  // rest of `input` followed by more bytes.
  Result<std::optional<Reply>> next(std::string_view& input);
  // An upper bound on the memory that the unfinished reply holds.
  size_t bytes_held() const { return bytes_ + values_ * sizeof(Reply); }

 private:
  struct Token {
    Reply value;
    size_t items_to_come = 0;
    bool is_attribute = false;
  };

  Result<std::optional<Token>> take_token(std::string_view& input);
  std::optional<Reply> place(Token token);

  std::vector<Token> open_;
  size_t bytes_ = 0;
  size_t values_ = 0;
};

}  // namespace spate::redis
