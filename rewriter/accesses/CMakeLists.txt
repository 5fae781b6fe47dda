add_library(memcuda_accesses STATIC
  AccessList.cpp AccessText.cpp Boundedness.cpp Conditions.cpp ControlFlow.cpp DeviceModule.cpp
  DeviceTies.cpp KernelAnalysis.cpp LaneSteps.cpp Leniency.cpp Nodes.cpp OperationCounts.cpp Origins.cpp
  Prepare.cpp Profile.cpp Recurrences.cpp ShapeBlindness.cpp Sharing.cpp Touches.cpp
  Translator.cpp)
target_link_libraries(memcuda_accesses PUBLIC memcuda_frontend memcuda_optimiser)
target_precompile_headers(memcuda_accesses PRIVATE
  <llvm/Analysis/LoopInfo.h> <llvm/IR/DebugInfoMetadata.h> <llvm/IR/Dominators.h>
  <llvm/IR/IntrinsicInst.h> <llvm/IR/Module.h> <llvm/IR/PatternMatch.h>)
