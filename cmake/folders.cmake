# Makes the current folder a library that sees only its own headers and those of the folders it USES,
# so that an include against the architecture fails the build.
function(spate_folder name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "USES;LINKS")
  file(GLOB_RECURSE files CONFIGURE_DEPENDS *.cpp)
  list(FILTER files EXCLUDE REGEX "/main\\.cpp$")
  add_library(${name} STATIC ${files})
  spate_compile_with(${name} precompiled)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${CMAKE_CURRENT_BINARY_DIR}/${name} SYMBOLIC)
  target_include_directories(${name} PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
  target_link_libraries(${name} PUBLIC ${arg_USES} PRIVATE ${arg_LINKS})
  set_property(GLOBAL APPEND PROPERTY SPATE_FOLDERS ${name})
endfunction()

# Generates `const <list_type>& spate::<function>()`, filled by `void spate::<space>::<name>(<list_type>&)` of each
# <name>.cpp in `folder`. Adding a command or a source thus touches no shared file.
function(spate_list_definitions target folder header list_type function space)
  file(GLOB files CONFIGURE_DEPENDS ${folder}/*.cpp)
  foreach(file ${files})
    cmake_path(GET file STEM name)
    string(APPEND declarations "void ${name}(${list_type}&);\n")
    string(APPEND calls "    ${space}::${name}(list);\n")
  endforeach()
  file(CONFIGURE OUTPUT ${function}.cpp @ONLY CONTENT [[
#include "@header@"
namespace spate {
namespace @space@ {
@declarations@}
const @list_type@& @function@() {
  static const auto all = [] {
    @list_type@ list;
@calls@    return list;
  }();
  return all;
}
}
]])
  target_sources(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${function}.cpp)
endfunction()
