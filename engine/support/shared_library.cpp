#include "engine/support/shared_library.hpp"

#include "engine/support/error.hpp"

#include <dlfcn.h>

namespace graphspec {

SharedLibrary::SharedLibrary(std::string file)
    : file_(std::move(file)), handle_(dlopen(file_.c_str(), RTLD_LAZY | RTLD_LOCAL)) {
  if (handle_ == nullptr) {
    fail("cannot load {}: {}", file_, dlerror());
  }
}

void* SharedLibrary::address(const char* name) const {
  void* const symbol = dlsym(handle_, name);
  if (symbol == nullptr) {
    fail("{} has no symbol {}", file_, name);
  }
  return symbol;
}

} // namespace graphspec
