#include "rewriter/cpu/CpuModule.h"
#include "rewriter/cpu/HostTarget.h"

#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Verifier.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Passes/StandardInstrumentations.h"
#include "llvm/Support/FileSystem.h"

using namespace llvm;

namespace memcuda {
namespace {

/// The code arrives inlined and simplified, so this is the part of -O2 that is about loops.
constexpr StringLiteral pipeline =
    "always-inline,globaldce,cgscc(function-attrs),function("
    "sroa,early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg,reassociate,"
    "loop-mssa(loop-rotate,licm),loop(indvars,loop-deletion,loop-unroll-full),"
    "sroa,early-cse<memssa>,instcombine<no-verify-fixpoint>,dse,loop-mssa(licm),simplifycfg,"
    "loop-vectorize,slp-vectorizer,instcombine<no-verify-fixpoint>,simplifycfg)";

void optimise(Module &module, TargetMachine &machine) {
  LoopAnalysisManager loops;
  FunctionAnalysisManager functions;
  CGSCCAnalysisManager components;
  ModuleAnalysisManager modules;
  PassInstrumentationCallbacks callbacks;
  OptNoneInstrumentation skipUnoptimised(/*DebugLogging=*/false);
  skipUnoptimised.registerCallbacks(callbacks);
  PassBuilder builder(&machine, {}, std::nullopt, &callbacks);
  builder.registerLoopAnalyses(loops);
  builder.registerFunctionAnalyses(functions);
  builder.registerCGSCCAnalyses(components);
  builder.registerModuleAnalyses(modules);
  builder.crossRegisterProxies(loops, functions, components, modules);

  ModulePassManager passes;
  cantFail(builder.parsePassPipeline(passes, pipeline));
  passes.run(module, modules);
}

} // namespace

Error writeHostObject(Module &module, StringRef path) {
  assert(!verifyModule(module, &errs()) && "the host module is malformed");
  std::unique_ptr<TargetMachine> machine = cpu::createHostMachine();
  optimise(module, *machine);

  SmallString<0> object;
  raw_svector_ostream buffer(object);
  legacy::PassManager passes;
  if (machine->addPassesToEmitFile(passes, buffer, nullptr, CodeGenFileType::ObjectFile))
    return createStringError("LLVM cannot write objects for the host");
  passes.run(module);
  return writeToOutput(path, [&](raw_ostream &file) {
    file << object;
    return Error::success();
  });
}

} // namespace memcuda
