// Runs Clang over a user's file so that it sees what nvcc would see.
#pragma once

#include "runtime/abi/KernelTable.h"

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/Support/raw_ostream.h"

#include <memory>
#include <optional>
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
  /// False for plain C++, which has only a host side.
  bool isCuda = true;
};

/// A function whose body Clang rejects, and which therefore counts as only declared.
struct UnreadFunction {
  /// Identifies it from one parse to the next.
  std::string key;
  std::string name;
  bool isKernel = false;
  /// Clang's first complaint.
  std::string error;
  abi::SourceLine where;
};

/// Clang accepts a little less than nvcc, and that should cost only the functions concerned. So
/// after errors the file is parsed again, with a new action, without their bodies. If that does not
/// help, nothing is returned and the errors go to `messages`. Clang's warnings are left to nvcc.
/// Safe to call from several threads at once.
std::optional<std::vector<UnreadFunction>>
runFrontend(const SourceFile &source, Side side,
            llvm::function_ref<std::unique_ptr<clang::FrontendAction>()> makeAction,
            llvm::raw_ostream &messages);

} // namespace memcuda
