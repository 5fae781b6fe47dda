// Places in the user's files, named as the host compiler names them.
#pragma once

#include "runtime/abi/KernelTable.h"

#include "clang/Basic/SourceManager.h"

namespace memcuda {

/// Clang calls the neighbour of `a.cu` "./b.h", where GCC says "b.h".
llvm::StringRef hostFileName(const clang::SourceManager &sources, llvm::StringRef clangName);

/// Honours `#line`. A place in a macro's body counts as the macro's invocation.
abi::SourceLine sourceLineOf(const clang::SourceManager &sources, clang::SourceLocation location);

} // namespace memcuda
