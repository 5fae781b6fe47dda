// What nvcc's language has and Clang's lacks, supplied through the files that Clang reads.
#pragma once

#include "llvm/Support/VirtualFileSystem.h"

namespace memcuda {

/// The header that must be included after Clang's own CUDA headers.
inline constexpr const char *dialectHeader = "memcuda_nvcc_dialect.h";

/// The real files, with memcuda's headers added to Clang's in `builtinHeaders`, and with launches
/// spelled as Clang wants them.
llvm::IntrusiveRefCntPtr<llvm::vfs::FileSystem> dialectFileSystem(llvm::StringRef builtinHeaders);

} // namespace memcuda
