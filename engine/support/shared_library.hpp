#pragma once

#include <string>

namespace graphspec {

/// A library that is loaded on demand, so that start-up does not pay for it. It is never unloaded.
class SharedLibrary {
public:
  /// Takes a path, or a file name for the dynamic linker to find.
  explicit SharedLibrary(std::string file);

  template <typename Symbol> [[nodiscard]] Symbol* find(const char* name) const {
    return reinterpret_cast<Symbol*>(address(name));
  }

private:
  [[nodiscard]] void* address(const char* name) const;

  std::string file_;
  void* handle_;
};

} // namespace graphspec

/// The library's function of this name, with the type that its header declares.
#define GRAPHSPEC_FIND(library, name) (library).find<decltype(::name)>(#name)
