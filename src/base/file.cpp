#include "base/file.h"

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>

namespace spate {

Result<std::string> read_file(const std::string& path, size_t limit) {
  const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(path.c_str(), "rbe"), std::fclose);
  if (!file) return fail("{}", std::strerror(errno));
  std::string text;
  std::array<char, 16384> chunk;
  while (const size_t count = std::fread(chunk.data(), 1, chunk.size(), file.get())) {
    if (text.size() + count > limit) return fail("larger than the limit of {} MiB", limit >> 20);
    text.append(chunk.data(), count);
  }
  if (std::ferror(file.get()) != 0) return fail("{}", std::strerror(errno));
  return text;
}

std::string environment_variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace spate
