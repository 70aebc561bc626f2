// Implements Json and JsonView on top of Boost.JSON, whose headers stay out of json.h.

#include "base/json.h"

#include <algorithm>
#include <boost/json/monotonic_resource.hpp>
#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>

#include "base/hidden_characters.h"
#include "base/text.h"

namespace spate {

namespace json = boost::json;

namespace {

// Rewrites the numbers in serialized JSON in their usual form. Boost writes 14.5 as 1.45E1, which is hard to read.
std::string with_plain_numbers(std::string text) {
  if (!text.contains('E')) return text;
  std::string plain;
  size_t copied = 0;
  bool in_string = false;
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '\\') {
      ++at;
    } else if (text[at] == '"') {
      in_string = !in_string;
    } else if (text[at] == 'E' && !in_string) {
      const size_t begin = text.find_last_not_of("-.0123456789", at - 1) + 1;
      const size_t end = std::min(text.find_first_not_of("-0123456789", at + 1), text.size());
      const auto number = parse_number(std::string_view(text).substr(begin, end - begin));
      if (!number) continue;
      const std::string shortest = fmt::format("{}", *number);
      plain.append(text, copied, begin - copied).append(shortest);
      if (shortest.find_first_of(".e") == std::string::npos) plain += ".0";
      copied = end;
    }
  }
  return copied == 0 ? text : plain.append(text, copied);
}

}  // namespace

JsonView JsonView::operator[](std::string_view key) const {
  JsonView member;
  if (is_object()) member.value_ = value_->get_object().if_contains(key);
  return member;
}

JsonView JsonView::at(size_t index) const {
  JsonView item;
  if (is_array()) item.value_ = value_->get_array().if_contains(index);
  return item;
}

bool JsonView::is_null() const { return value_ == nullptr || value_->is_null(); }
bool JsonView::is_object() const { return value_ != nullptr && value_->is_object(); }
bool JsonView::is_array() const { return value_ != nullptr && value_->is_array(); }
bool JsonView::is_string() const { return value_ != nullptr && value_->is_string(); }

std::string_view JsonView::text(std::string_view otherwise) const {
  if (!is_string() || value_->get_string().empty()) return otherwise;
  return value_->get_string();
}

std::optional<int64_t> JsonView::integer() const {
  if (is_null()) return std::nullopt;
  json::error_code error;
  const auto value = value_->to_number<int64_t>(error);
  return error ? std::nullopt : std::optional(value);
}

std::optional<double> JsonView::number() const {
  if (is_null() || !value_->is_number()) return std::nullopt;
  return value_->to_number<double>();
}

std::optional<bool> JsonView::boolean() const {
  if (is_null() || !value_->is_bool()) return std::nullopt;
  return value_->get_bool();
}

std::vector<JsonView> JsonView::items() const {
  std::vector<JsonView> result;
  if (!is_array()) return result;
  for (auto& item : value_->get_array()) result.emplace_back().value_ = &item;
  return result;
}

std::vector<std::pair<std::string_view, JsonView>> JsonView::members() const {
  std::vector<std::pair<std::string_view, JsonView>> result;
  if (!is_object()) return result;
  for (auto& member : value_->get_object())
    result.emplace_back(member.key(), JsonView()).second.value_ = &member.value();
  return result;
}

// Any JSON may end in a terminal, from -o json, a log or curl, so hidden characters are always escaped.
std::string JsonView::dump() const {
  return is_null() ? "null" : escape_hidden(with_plain_numbers(json::serialize(*value_)), EscapeSyntax::json);
}

bool JsonView::operator==(const JsonView& other) const {
  if (is_null() || other.is_null()) return is_null() == other.is_null();
  return *value_ == *other.value_;
}

Json::Json(bool value) { edit() = value; }
Json::Json(int64_t value) { edit() = value; }
Json::Json(double value) { edit() = value; }
Json::Json(std::string_view text) { edit().emplace_string() = text; }

// Boost's assignment copies into this value's own storage, so a small part does not keep a whole parsed document alive.
Json::Json(const JsonView& view) {
  if (!view.is_null()) edit() = *view.value_;
}

Json& Json::operator=(Json other) noexcept {
  std::swap(value_, other.value_);
  return *this;
}

Json::~Json() { delete value_; }

Result<Json> Json::parse(std::string_view text) {
  json::error_code error;
  json::parse_options options;
  options.max_depth = kMaxDepth;
  auto value = json::parse(text, error, json::make_shared_resource<json::monotonic_resource>(text.size()), options);
  if (error) return fail("not valid JSON: {}", error.message());
  Json result;
  result.value_ = new json::value(std::move(value));
  return result;
}

Json Json::object(std::initializer_list<std::pair<std::string_view, Json>> members) {
  Json result;
  result.edit().emplace_object();
  for (const auto& [key, member] : members) result.set(key, member);
  return result;
}

Json Json::array(std::initializer_list<Json> items) {
  Json result;
  result.edit().emplace_array();
  for (const auto& item : items) result.push(item);
  return result;
}

Json Json::strings(const std::vector<std::string>& items) {
  Json result = array();
  for (const auto& item : items) result.push(item);
  return result;
}

Json& Json::set(std::string_view key, Json member) {
  if (!is_object()) edit().emplace_object();
  value_->get_object().insert_or_assign(key, std::move(member.edit()));
  return *this;
}

Json& Json::erase(std::string_view key) {
  if (!is_object()) edit().emplace_object();
  value_->get_object().stable_erase(key);
  return *this;
}

Json& Json::push(Json item) {
  if (!is_array()) edit().emplace_array();
  value_->get_array().push_back(std::move(item.edit()));
  return *this;
}

json::value& Json::edit() {
  if (value_ == nullptr) value_ = new json::value();
  return *value_;
}

}  // namespace spate
