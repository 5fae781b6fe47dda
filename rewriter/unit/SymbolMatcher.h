// Clang and nvcc mangle static names, unnamed namespaces and some templates differently. This finds
// nvcc's name for one of Clang's by what they demangle to.
#pragma once

#include "llvm/ADT/StringMap.h"
#include "llvm/ADT/StringSet.h"

#include <string>

namespace memcuda {

class SymbolMatcher {
public:
  void add(llvm::StringRef nvccSymbol);
  /// Empty unless exactly one matches.
  std::string find(llvm::StringRef clangSymbol) const;

private:
  /// By whole signature, and by qualified name alone.
  llvm::StringMap<llvm::StringSet<>> bySignature;
  llvm::StringMap<llvm::StringSet<>> byName;
};

} // namespace memcuda
