// Traces device IR back to the user's source.
#pragma once

#include "runtime/abi/KernelTable.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/Instruction.h"
#include "llvm/IR/Module.h"

namespace memcuda {

/// Named metadata of a device module: the files that are not system headers, a string each.
inline constexpr llvm::StringLiteral userFilesMetadata = "memcuda.user.files";

inline bool isUserFile(const llvm::Module &module, llvm::StringRef file) {
  const llvm::NamedMDNode *files = module.getNamedMetadata(userFilesMetadata);
  return !files || llvm::any_of(files->operands(), [&](const llvm::MDNode *entry) {
    return llvm::cast<llvm::MDString>(entry->getOperand(0))->getString() == file;
  });
}

/// The innermost line of the user's own files that `instruction` came from; failing that, the
/// first line of its function.
inline abi::SourceLine userLine(const llvm::Instruction &instruction) {
  for (const llvm::DILocation *at = instruction.getDebugLoc().get(); at; at = at->getInlinedAt())
    if (at->getLine() != 0 && isUserFile(*instruction.getModule(), at->getFilename()))
      return {at->getFilename().str(), at->getLine(), at->getColumn()};
  if (const llvm::DISubprogram *function = instruction.getFunction()->getSubprogram())
    return {function->getFilename().str(), function->getLine(), 0};
  return {};
}

} // namespace memcuda
