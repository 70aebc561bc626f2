#include "sources/loaded_library.h"

#include <dlfcn.h>

#include "base/text.h"

namespace spate {

LoadedLibrary::Symbol::Symbol(LoadedLibrary& library, const char* name)
    : name_(name), next_(std::exchange(library.symbols_, this)) {}

void* LoadedLibrary::Symbol::address() const {
  if (address_ == nullptr) std::terminate();
  return address_;
}

Result<> LoadedLibrary::load() {
  if (loaded_) return {};
  void* handle = dlopen(soname_, RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) {
    return fail("needs {}: install the Debian package {}, or its equivalent ({})", soname_, package_,
                printable(dlerror()));
  }
  for (Symbol* symbol = symbols_; symbol != nullptr; symbol = symbol->next_) {
    symbol->address_ = dlsym(handle, symbol->name_);
    if (symbol->address_ == nullptr) {
      return fail("{} lacks {}: install a newer {}, and restart spate", soname_, symbol->name_, package_);
    }
  }
  loaded_ = true;
  return {};
}

}  // namespace spate
