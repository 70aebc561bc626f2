spate_folder(cli USES sources kube local observe advise)
spate_list_definitions(cli commands cli/setup/command.h Commands all_commands commands)

add_executable(spate main.cpp)
spate_compile_with(spate precompiled)
target_link_libraries(spate PRIVATE cli)
target_compile_definitions(spate PRIVATE SPATE_VERSION="${PROJECT_VERSION}")
set_target_properties(spate PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
# kubectl runs a program of this name on PATH as `kubectl spate`.
file(CREATE_LINK spate ${PROJECT_BINARY_DIR}/kubectl-spate SYMBOLIC)
