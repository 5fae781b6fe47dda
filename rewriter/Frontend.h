// Runs Clang over a user's file so that it sees what nvcc would see.
#pragma once

#include "llvm/Support/raw_ostream.h"

#include <memory>
#include <string>
#include <vector>

namespace clang {
class FrontendAction;
}

namespace memcuda {

enum class Side { Host, Device };

struct SourceFile {
  /// As the user spelled it.
  std::string path;
  /// The toolkit's root folder. Empty for a file that declares CUDA's names itself.
  std::string cudaPath;
  /// Include paths, macros, the language standard and the like.
  std::vector<std::string> arguments;
  /// The value of `__CUDA_ARCH__` on the device side.
  unsigned architecture = 750;
};

/// Returns whether the file had no errors. Errors, and memcuda's own warnings, go to `messages`;
/// Clang's warnings are left to nvcc. Safe to call from several threads at once.
bool runFrontend(const SourceFile &source, Side side, std::unique_ptr<clang::FrontendAction> action,
                 llvm::raw_ostream &messages);

} // namespace memcuda
