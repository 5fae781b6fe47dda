#include "rewriter/unit/SymbolMatcher.h"

#include "llvm/Demangle/Demangle.h"
#include "llvm/Support/Regex.h"

#include <memory>

using namespace llvm;

namespace memcuda {
namespace {

/// With relocatable device code, a static name is `__nv_static_<length>_<file's mark>_<name>`.
StringRef withoutFileMark(StringRef symbol) {
  StringRef rest = symbol;
  size_t length = 0;
  if (!rest.consume_front("__nv_static_") || rest.consumeInteger(10, length))
    return symbol;
  return rest.substr(length + 2);
}

std::string readable(StringRef symbol, bool withParameters) {
  symbol = withoutFileMark(symbol);
  std::unique_ptr<char, decltype(&std::free)> demangled(itaniumDemangle(symbol, withParameters),
                                                        std::free);
  std::string text = demangled && symbol.starts_with("_Z") ? demangled.get() : symbol.str();
  // nvcc puts what has internal linkage into a namespace that is named after the file.
  static const Regex internal("_INTERNAL_[[:alnum:]_]+::");
  while (internal.match(text))
    text = internal.sub("", text);
  return text;
}

} // namespace

void SymbolMatcher::add(StringRef nvccSymbol) {
  bySignature[readable(nvccSymbol, true)].insert(nvccSymbol);
  byName[readable(nvccSymbol, false)].insert(nvccSymbol);
}

std::string SymbolMatcher::find(StringRef clangSymbol) const {
  for (bool withParameters : {true, false}) {
    const StringMap<StringSet<>> &index = withParameters ? bySignature : byName;
    auto found = index.find(readable(clangSymbol, withParameters));
    if (found == index.end())
      continue;
    if (found->second.contains(clangSymbol))
      return clangSymbol.str();
    return found->second.size() == 1 ? found->second.begin()->getKey().str() : "";
  }
  return "";
}

} // namespace memcuda
