// Reads the host compiler's preprocessed text, by its line markers.
#pragma once

#include "runtime/abi/KernelTable.h"

#include "llvm/ADT/StringRef.h"

#include <optional>

namespace memcuda {

struct IncludedFile {
  std::string name;
  bool isSystem = false;
};

/// In order, once for each inclusion.
std::vector<IncludedFile> includedFiles(llvm::StringRef preprocessed);

/// The line of the first `#pragma memcuda`.
std::optional<abi::SourceLine> findDirective(llvm::StringRef preprocessed);

/// Gives the name `file` to what the preprocessor read from standard input.
std::string renameStandardInput(llvm::StringRef preprocessed, llvm::StringRef file);

} // namespace memcuda
