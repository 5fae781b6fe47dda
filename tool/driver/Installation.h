// Where memcuda's own files are, and which nvcc it wraps.
#pragma once

#include "tool/driver/NvccPlan.h"

namespace memcuda {

struct Installation {
  /// The folder that holds bin, include and lib.
  std::string root;
  std::string nvcc;
  /// Whether programs get the cluster library.
  bool linksMpi = false;

  /// The command's twin that has Clang.
  std::string compiler() const { return root + "/lib/memcuda-compiler"; }
  std::string plugin() const { return root + "/lib/memcuda-clang.so"; }
  /// It is only built where MPI and METIS are installed.
  std::string mpiLibrary() const { return root + "/lib/libmemcuda_mpi.a"; }

  /// For any compiler.
  std::vector<std::string> compileFlags() const;
  /// For a compiler that links, after the program's own objects. Those that are no archives are
  /// options.
  std::vector<std::string> runtimeFlags() const;
  /// What nvcc would add for CUDA's runtime, and the libraries that it needs. C++'s are left out.
  std::vector<std::string> libraryFlags(ScratchFolder &scratch) const;
};

/// `program` is how the command was called. `nvcc` is the one on its command line, if any.
llvm::Expected<Installation> findInstallation(const char *program, llvm::StringRef nvcc);

/// The runtime only works with the major version of CUDA that it was built with.
llvm::Error checkToolkit(const NvccPlan &plan);

} // namespace memcuda
