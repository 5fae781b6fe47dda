// memcuda's command line: its own flags, and those of the compiler that it wraps.
#pragma once

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Error.h"

#include <string>
#include <vector>

namespace memcuda {

struct Options {
  bool automatic = false;
  bool emit = false;
  bool mpi = false;
  bool report = false;
  bool printClangFlags = false;
  bool printLinkFlags = false;
  /// As a launcher, memcuda is given one of these first.
  std::string nvcc;
  std::string hostCompiler;
  /// Everything else.
  std::vector<std::string> arguments;

  // The few of nvcc's options that its plan does not show. They may also stand in an option file,
  // or in the variables that nvcc reads.
  /// The value of an option, given as `-name value`, `-name=value` or by its long name.
  std::optional<std::string> valueOf(llvm::StringRef shortName, llvm::StringRef longName) const;
  bool has(llvm::StringRef shortName, llvm::StringRef longName) const;
  /// Removes such an option from `arguments`.
  void remove(llvm::StringRef shortName, llvm::StringRef longName);
};

/// Reads response files too: `@file`.
llvm::Expected<Options> parseOptions(llvm::ArrayRef<const char *> arguments);

} // namespace memcuda
