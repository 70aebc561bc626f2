// Encodes commands and parses replies in RESP2 and RESP3, and turns Redis' error replies into messages.

#include "sources/redis/resp.h"

#include <algorithm>
#include <array>
#include <iterator>

#include "base/text.h"

namespace spate::redis {
namespace {

using Kind = Reply::Kind;

constexpr std::string_view kEnd = "\r\n";
constexpr std::string_view kBlobTypes = "$=!";
constexpr std::string_view kAggregateTypes = "*~>%|";
constexpr std::string_view kLineTypes = "+-:_#,(";

std::unexpected<Error> malformed() {
  return fail(ErrorKind::malformed_reply, "the reply is not in the Redis protocol");
}
std::unexpected<Error> too_large() {
  return fail(ErrorKind::too_large, "the reply is larger than {} MiB or {} values", ReplyParser::kMostBytes >> 20,
              ReplyParser::kMostValues);
}

Result<Reply> line_value(char type, std::string_view line) {
  switch (type) {
    case '_': return Reply{};
    case '-': return Reply{.kind = Kind::error, .text = std::string(line)};
    case '#': return Reply{.kind = Kind::integer, .integer = line == "t" ? 1 : 0};
    case ':':
      if (const auto number = parse_integer(line)) return Reply{.kind = Kind::integer, .integer = *number};
      return malformed();
    default: return Reply{.kind = Kind::text, .text = std::string(line)};
  }
}

Reply blob_value(char type, std::string_view blob) {
  // A verbatim string starts with its format, as in "txt:".
  if (type == '=') blob.remove_prefix(std::min<size_t>(4, blob.size()));
  return {.kind = type == '!' ? Kind::error : Kind::text, .text = std::string(blob)};
}

Kind aggregate_kind(char type) {
  if (type == '>') return Kind::push;
  return type == '%' || type == '|' ? Kind::map : Kind::array;
}

std::string encode(const auto& words) {
  std::string bytes = fmt::format("*{}\r\n", words.size());
  for (const auto& word : words) bytes += fmt::format("${}\r\n{}\r\n", word.size(), word);
  return bytes;
}

struct Meaning {
  std::string_view code;
  std::string_view words;
};

constexpr std::string_view kWrongPassword = "wrong user name or password";
constexpr std::string_view kInCluster =
    "the server is part of a cluster, and another node has the key; use the redis-cluster or redis-cluster-streams "
    "trigger, or set `cluster` in a bullmq trigger";

constexpr auto kMeanings = std::to_array<Meaning>({
    {"WRONGPASS", kWrongPassword},
    {"ERR invalid password", kWrongPassword},
    {"NOAUTH", "the server wants a password, and none is given"},
    {"LOADING", "the server is still loading its data"},
    {"MOVED ", kInCluster},
    {"ASK ", kInCluster},
    {"ERR This instance has cluster support disabled",
     "the server is not part of a cluster; use the redis or redis-streams trigger, or unset `cluster`"},
    {"ERR DB index is out of range", "the server has no database with this databaseIndex"},
});

}  // namespace

const Reply* Reply::find(std::string_view name) const {
  for (size_t i = 0; i + 1 < items.size(); i += 2) {
    if (items[i].text == name) return &items[i + 1];
  }
  return nullptr;
}

std::optional<int64_t> Reply::integer_at(std::string_view name) const {
  const Reply* found = find(name);
  return found != nullptr && found->kind == Kind::integer ? std::optional(found->integer) : std::nullopt;
}

size_t Reply::bytes() const {
  size_t total = sizeof(Reply) + text.size();
  for (const auto& item : items) total += item.bytes();
  return total;
}

Error explain(const Reply& reply) {
  if (!reply.is_error()) return {"the server's reply has an unexpected form", ErrorKind::malformed_reply};
  for (const auto& [code, words] : kMeanings) {
    if (reply.is_error(code)) return {std::string(words)};
  }
  // Redis repeats the arguments of a command that it does not know, and one may be a password.
  const std::string_view text = std::string_view(reply.text).substr(0, reply.text.find(", with args"));
  const bool is_denied = reply.is_error("NOPERM") || reply.is_error("READONLY") || reply.is_error("ERR unknown ");
  const bool is_invalid = reply.is_error("WRONGTYPE") || reply.is_error("CROSSSLOT");
  return {"the server says: " + printable(text), is_denied    ? ErrorKind::denied
                                                 : is_invalid ? ErrorKind::invalid
                                                              : ErrorKind::other};
}

Result<int64_t> count_in(const Reply& reply) {
  if (reply.kind != Reply::Kind::integer || reply.integer < 0) return fail(explain(reply));
  return reply.integer;
}

std::string command(std::span<const std::string> words) { return encode(words); }

std::string command(std::initializer_list<std::string_view> words) { return encode(words); }

Result<std::optional<Reply>> ReplyParser::next(std::string_view& input) {
  for (;;) {
    const size_t before = input.size();
    TRY(auto token, take_token(input));
    if (!token) return std::nullopt;
    bytes_ += before - input.size();
    values_ += token->items_to_come + (token->is_attribute ? 1 : 0);
    if (bytes_ > kMostBytes || values_ > kMostValues) return too_large();
    if (token->items_to_come > 0 && open_.size() == kDeepest) {
      return fail(ErrorKind::too_large, "the reply is nested more than {} deep", kDeepest);
    }
    if (auto reply = place(std::move(*token))) {
      bytes_ = values_ = 0;
      return reply;
    }
  }
}

Result<std::optional<ReplyParser::Token>> ReplyParser::take_token(std::string_view& input) {
  if (input.empty()) return std::nullopt;
  const char type = input.front();
  if (!kLineTypes.contains(type) && !kBlobTypes.contains(type) && !kAggregateTypes.contains(type)) return malformed();
  const size_t line_end = input.substr(0, kLongestLine).find(kEnd);
  if (line_end == std::string_view::npos) {
    if (input.size() < kLongestLine) return std::nullopt;
    return fail(ErrorKind::too_large, "the reply has a line longer than {} KiB", kLongestLine >> 10);
  }
  const std::string_view line = input.substr(1, line_end - 1);
  std::string_view rest = input.substr(line_end + kEnd.size());

  Token token;
  if (kLineTypes.contains(type)) {
    TRY(token.value, line_value(type, line));
  } else if (line != "-1") {
    const auto announced = parse_integer(line);
    if (!announced || *announced < 0) return malformed();
    const auto size = static_cast<size_t>(*announced);
    if (size > kMostBytes - bytes_) return too_large();
    if (kAggregateTypes.contains(type)) {
      token.value.kind = aggregate_kind(type);
      token.items_to_come = token.value.kind == Kind::map ? 2 * size : size;
      token.is_attribute = type == '|';
    } else {
      if (rest.size() < size + kEnd.size()) return std::nullopt;
      if (!rest.substr(size).starts_with(kEnd)) return malformed();
      token.value = blob_value(type, rest.substr(0, size));
      rest.remove_prefix(size + kEnd.size());
    }
  }
  input = rest;
  return token;
}

// Adds the token to the innermost open aggregate. Returns the whole reply once its outermost value is complete.
std::optional<Reply> ReplyParser::place(Token token) {
  while (token.items_to_come == 0) {
    if (token.is_attribute) return std::nullopt;
    if (open_.empty()) return std::move(token.value);
    open_.back().value.items.push_back(std::move(token.value));
    if (--open_.back().items_to_come > 0) return std::nullopt;
    token = std::move(open_.back());
    open_.pop_back();
  }
  open_.push_back(std::move(token));
  return std::nullopt;
}

}  // namespace spate::redis
