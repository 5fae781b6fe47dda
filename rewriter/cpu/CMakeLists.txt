add_library(memcuda_cpu STATIC
  Arithmetic.cpp
  BlockLoops.cpp
  Builder.cpp
  Builtins.cpp
  CheckedCode.cpp
  CpuModule.cpp
  Handshakes.cpp
  HostObject.cpp
  HostTarget.cpp
  InlinePtx.cpp
  Libdevice.cpp
  Memory.cpp
  Obstacles.cpp
  Provenance.cpp
  PtxArithmetic.cpp
  PtxMemory.cpp
  PtxRegisters.cpp
  PtxStatement.cpp
  Reachable.cpp
  ThreadContext.cpp
  Variables.cpp)
target_link_libraries(memcuda_cpu PUBLIC memcuda_clang)
target_precompile_headers(memcuda_cpu PRIVATE
  <llvm/IR/IRBuilder.h> <llvm/IR/InstIterator.h> <llvm/IR/Module.h>)
