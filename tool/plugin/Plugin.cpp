// The entrance for `clang++ -fpass-plugin=memcuda-twin.so`.
#include "tool/plugin/TwinPass.h"

#include "llvm/Passes/PassBuilder.h"
#include "llvm/Plugins/PassPlugin.h"

using namespace llvm;

extern "C" PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "memcuda-twin", "1", [](PassBuilder &builder) {
            // Last, so that a twin is a copy of the optimised kernel and is not optimised again.
            builder.registerOptimizerLastEPCallback(
                [](ModulePassManager &passes, OptimizationLevel, ThinOrFullLTOPhase) {
                  passes.addPass(memcuda::TwinPass());
                });
          }};
}
