cmake_minimum_required(VERSION 3.25)

# These defaults make a plain `cmake -B DIR` work as the release preset does.
if(NOT DEFINED ENV{CXX})
  find_program(CMAKE_CXX_COMPILER NAMES clang++-19 clang++ REQUIRED)
endif()
set(CMAKE_BUILD_TYPE Release CACHE STRING "Release or Debug")
set(CMAKE_CXX_FLAGS_RELEASE -O2 CACHE STRING "The compiler's flags for a Release build")
option(BUILD_TESTING "Build the unit tests and the fuzz targets" ON)

project(spate VERSION 0.1.0 LANGUAGES CXX)

if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "Clang" OR CMAKE_CXX_COMPILER_VERSION VERSION_LESS 19)
  message(FATAL_ERROR "spate needs clang 19 or later, because g++ 12 destroys some temporaries in a co_await "
                      "expression twice. `scripts/install build` installs it. Then configure in a new folder.")
endif()

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
# Designated initialisers leave out fields on purpose.
add_compile_options(-Wall -Wextra -Wshadow -Wimplicit-fallthrough -Wno-missing-field-initializers -Werror
                    -ffunction-sections -fdata-sections -fstack-protector-strong)
add_link_options(-fuse-ld=lld -Wl,--gc-sections -Wl,--as-needed -Wl,-z,relro,-z,now)
# Code is most of what a small fleet keeps resident, and templates repeat much of it.
add_link_options($<$<CONFIG:Release>:-Wl,--icf=safe>)

include(cmake/precompiled.cmake)
include(cmake/embed.cmake)
include(cmake/folders.cmake)
find_package(Boost 1.81 REQUIRED)
find_package(fmt REQUIRED)
find_package(OpenSSL 3 REQUIRED)
find_package(Threads REQUIRED)

foreach(folder base net spec policy engine validate sources gateway kube local observe simulate advise cli)
  add_subdirectory(src/${folder})
endforeach()

# `cmake --install` lays out the same files as `make install` and the .deb.
install(CODE "execute_process(COMMAND \"${PROJECT_SOURCE_DIR}/scripts/stage\" \"$<TARGET_FILE:spate>\"
                                      \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}\" COMMAND_ERROR_IS_FATAL ANY)")

enable_testing()
add_subdirectory(tests)
