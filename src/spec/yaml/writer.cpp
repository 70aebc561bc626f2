// Implements `to_yaml`: writes a Json value as YAML through libyaml's emitter.

#include <yaml.h>

#include <cctype>
#include <stdexcept>

#include "base/hidden_characters.h"
#include "base/non_copyable.h"
#include "spec/yaml/node.h"
#include "spec/yaml/yaml.h"

namespace spate {
namespace {

class Writer : NonCopyable {
 public:
  Writer() {
    require(yaml_emitter_initialize(&emitter_));
    yaml_emitter_set_unicode(&emitter_, 1);
    yaml_emitter_set_width(&emitter_, -1);
    yaml_emitter_set_output(&emitter_, append, &text_);
  }
  ~Writer() { yaml_emitter_delete(&emitter_); }

  std::string document(JsonView root) {
    emit(yaml_stream_start_event_initialize(&event_, YAML_UTF8_ENCODING));
    emit(yaml_document_start_event_initialize(&event_, nullptr, nullptr, nullptr, 1));
    value(root);
    emit(yaml_document_end_event_initialize(&event_, 1));
    emit(yaml_stream_end_event_initialize(&event_));
    return escape_hidden(std::move(text_), EscapeSyntax::yaml);
  }

 private:
  static int append(void* text, unsigned char* bytes, size_t size) {
    static_cast<std::string*>(text)->append(reinterpret_cast<const char*>(bytes), size);
    return 1;
  }

  static void require(int success) {
    if (success == 0) throw std::invalid_argument("cannot be written as YAML");
  }

  void emit(int initialized) {
    require(initialized);
    require(yaml_emitter_emit(&emitter_, &event_));
  }

  void value(JsonView json) {
    if (json.is_object()) {
      emit(yaml_mapping_start_event_initialize(&event_, nullptr, nullptr, 1, YAML_BLOCK_MAPPING_STYLE));
      for (const auto& [key, member] : json.members()) {
        string(key);
        value(member);
      }
      emit(yaml_mapping_end_event_initialize(&event_));
    } else if (json.is_array()) {
      emit(yaml_sequence_start_event_initialize(&event_, nullptr, nullptr, 1, YAML_BLOCK_SEQUENCE_STYLE));
      for (const auto item : json.items()) value(item);
      emit(yaml_sequence_end_event_initialize(&event_));
    } else if (json.is_string()) {
      string(json.text(""));
    } else {
      scalar(json.number() && !json.integer() ? fmt::format("{}", *json.number()) : json.dump(), /*plain=*/true);
    }
  }

  // Some YAML readers see numbers and dates in more texts than kubectl does, so only text that starts with a letter is
  // left unquoted. A hidden character can be escaped only between double quotes.
  void string(std::string_view text) {
    scalar(text, YamlNode::type_of_plain(text) == YamlNode::Type::string &&
                     std::isalpha(static_cast<unsigned char>(text.front())) != 0 &&
                     escape_hidden(std::string(text), EscapeSyntax::yaml) == text);
  }

  void scalar(std::string_view text, bool plain) {
    emit(yaml_scalar_event_initialize(&event_, nullptr, nullptr, reinterpret_cast<const yaml_char_t*>(text.data()),
                                      static_cast<int>(text.size()), 1, 1,
                                      plain ? YAML_PLAIN_SCALAR_STYLE : YAML_DOUBLE_QUOTED_SCALAR_STYLE));
  }

  yaml_emitter_t emitter_{};
  yaml_event_t event_{};
  std::string text_;
};

}  // namespace

std::string to_yaml(JsonView value) { return Writer().document(value); }

}  // namespace spate
