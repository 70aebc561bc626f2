# Generates `std::optional<std::string_view> spate::<function>(std::string_view name)`, which gives the text of the
# file of that name in `folder`. Editing one of them runs CMake again.
function(spate_embed_files target folder header function)
  file(GLOB files CONFIGURE_DEPENDS ${folder}/*)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
  foreach(file ${files})
    cmake_path(GET file FILENAME name)
    file(READ ${file} text)
    string(APPEND cases "  if (name == \"${name}\") return R\"embedded(${text})embedded\";\n")
  endforeach()
  file(CONFIGURE OUTPUT ${function}.cpp @ONLY CONTENT [[
#include "@header@"
std::optional<std::string_view> spate::@function@(std::string_view name) {
@cases@  return std::nullopt;
}
]])
  target_sources(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${function}.cpp)
endfunction()
