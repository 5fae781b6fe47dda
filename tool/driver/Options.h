// memcuda's command line: its own flags, and nvcc's.
#pragma once

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Error.h"

#include <string>
#include <vector>

namespace memcuda {

struct Options {
  bool emit = false;
  bool report = false;
  bool printLinkFlags = false;
  /// Everything that is not memcuda's own.
  std::vector<std::string> nvccArguments;

  // The few of nvcc's options that its plan does not show.
  /// The value of an option, given as `-name value`, `-name=value` or by its long name.
  std::optional<std::string> valueOf(llvm::StringRef shortName, llvm::StringRef longName) const;
  bool has(llvm::StringRef shortName, llvm::StringRef longName) const;
  /// Removes the option that `valueOf` finds.
  void remove(llvm::StringRef shortName, llvm::StringRef longName);
};

llvm::Expected<Options> parseOptions(llvm::ArrayRef<const char *> arguments);

/// Where memcuda's own files are, and which nvcc it wraps.
struct Installation {
  std::string nvcc;
  std::string includeFolder;
  /// For a compiler that links, after the program's own objects.
  std::vector<std::string> linkFlags;
};

llvm::Expected<Installation> findInstallation(const char *program);

} // namespace memcuda
