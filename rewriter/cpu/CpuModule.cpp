#include "rewriter/cpu/CpuModule.h"

#include "rewriter/cpu/BlockLoops.h"
#include "rewriter/cpu/CheckedCode.h"
#include "rewriter/cpu/HostTarget.h"
#include "rewriter/cpu/KernelBuilder.h"
#include "rewriter/cpu/Lowering.h"
#include "rewriter/cpu/Obstacles.h"
#include "rewriter/cpu/Variables.h"
#include "rewriter/cpu/threads/Collectives.h"
#include "rewriter/cpu/threads/Fibers.h"
#include "rewriter/cpu/threads/Waits.h"
#include "rewriter/cpu/threads/WarpOperations.h"
#include "rewriter/cpu/vector/Vectorise.h"

#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;

namespace memcuda {
namespace {

using namespace cpu;

/// A kernel that can run on the CPU.
struct Candidate {
  size_t request = 0;
  WeakTrackingVH function;
  SmallVector<const GlobalVariable *> shared;
  WeakTrackingVH checked;
  VectorVersions vector;
  Scheduling scheduling = Scheduling::OneAfterAnother;
};

/// Erases every function and variable that `roots` do not need.
void keepOnly(Module &module, ArrayRef<const GlobalValue *> roots) {
  GlobalSet needed = reachableFrom(roots);
  SmallVector<GlobalValue *> unneeded;
  for (GlobalValue &global : module.global_values()) {
    if (!needed.contains(&global))
      unneeded.push_back(&global);
  }
  for (GlobalValue *global : unneeded) {
    global->replaceAllUsesWith(PoisonValue::get(global->getType()));
    global->eraseFromParent();
  }
}

/// Keeps the program's names from clashing with the C library's or with those of host code.
void internalise(Module &module) {
  for (GlobalObject &object : module.global_objects()) {
    if (object.isDeclaration())
      continue;
    object.setComdat(nullptr);
    object.setSection("");
    object.setLinkage(GlobalValue::InternalLinkage);
    if (isa<Function>(object))
      object.setName(object.getName() + ".cpu");
  }
  module.getComdatSymbolTable().clear();
}

/// Returns the host's library functions that the lowered code calls.
GlobalSet lowerOperations(Module &module) {
  // New declarations go to the end of the module.
  size_t known = module.size();
  for (Function &function : module) {
    wrapNarrowAddresses(function);
    defineArithmetic(function);
    lowerMemory(function);
    SmallVector<CallInst *> calls;
    for (Instruction &instruction : instructions(function)) {
      if (auto *call = dyn_cast<CallInst>(&instruction))
        calls.push_back(call);
    }
    for (CallInst *call : calls) {
      // The device's promises, such as never unwinding, do not hold for the lowered code.
      call->setAttributes(call->getAttributes().removeFnAttributes(module.getContext()));
      if (!lowerLibdeviceCall(*call) && !lowerReservedSharedMemory(*call) &&
          !lowerInlinePtx(*call) && !lowerWarpIntrinsic(*call))
        lowerBuiltinCall(*call);
    }
    makeFencedAccessesVolatile(function);
  }
  GlobalSet library;
  for (const Function &function : drop_begin(module, known)) {
    if (!function.isIntrinsic())
      library.insert(&function);
  }
  return library;
}

/// Fills in the obstacles of `results`, and returns the kernels that have none.
std::vector<Candidate> chooseKernels(Module &module, ArrayRef<Function *> kernels,
                                     const GlobalSet &provided,
                                     MutableArrayRef<CpuKernelResult> results) {
  DenseMap<const GlobalValue *, abi::Obstacle> obstacles;
  for (Function &function : module) {
    if (!function.isDeclaration())
      obstacles[&function] = findObstacle(function, provided);
  }
  std::vector<Candidate> candidates;
  for (auto [index, kernel, result] : enumerate(kernels, results)) {
    if (kernel->isDeclaration())
      result.obstacle.what = "a body that is defined in another file";
    Candidate candidate{index, kernel, {}};
    for (const GlobalValue *global : reachableFrom({kernel})) {
      if (!result.obstacle)
        result.obstacle = obstacles.lookup(global);
      if (const auto *variable = dyn_cast<GlobalVariable>(global); variable && isShared(*variable))
        candidate.shared.push_back(variable);
    }
    if (!result.obstacle)
      candidates.push_back(std::move(candidate));
  }
  return candidates;
}

SmallVector<Function *> definitionsIn(Module &module) {
  return SmallVector<Function *>(make_pointer_range(
      make_filter_range(module, [](Function &function) { return !function.isDeclaration(); })));
}

void retarget(Module &module, const TargetMachine &machine) {
  module.setModuleInlineAsm("");
  module.setTargetTriple(machine.getTargetTriple());
  module.setDataLayout(machine.createDataLayout());
  for (Function *function : definitionsIn(module)) {
    function->setAttributes(function->getAttributes().removeFnAttributes(module.getContext()));
    // A failed assertion throws through any of them.
    function->setUWTableKind(UWTableKind::Default);
  }
}

/// Removes what only told the earlier stages about the user's source.
void forgetSource(Module &module) {
  StripDebugInfo(module);
  for (NamedMDNode &node : make_early_inc_range(module.named_metadata()))
    module.eraseNamedMetadata(&node);
  module.setPICLevel(PICLevel::BigPIC);
  for (Function *function : definitionsIn(module))
    function->setCallingConv(CallingConv::C);
}

/// An abi::CpuKernel that has the runtime choose among the versions.
Function *buildEntry(Function &scalar, const VectorVersions &vector) {
  Module &module = *scalar.getParent();
  SmallVector<Constant *> fields = {&scalar};
  append_range(fields, vector.versions);
  Constant *versions = ConstantStruct::getAnon(fields);
  KernelBuilder builder(module, scalar.getName() + ".entry", 2);
  builder.callRuntime("memcuda_v1_run_kernel",
                      {new GlobalVariable(module, versions->getType(), /*isConstant=*/true,
                                          GlobalValue::PrivateLinkage, versions),
                       builder.arguments(), builder.blocks()});
  return builder.finish();
}

void buildKernels(Module &module, MutableArrayRef<Candidate> candidates,
                  ArrayRef<CpuKernelRequest> requests, MutableArrayRef<CpuKernelResult> results) {
  std::unique_ptr<TargetMachine> machine = createHostMachine();
  retarget(module, *machine);
  SmallVector<Function *> threads = definitionsIn(module);
  Optimiser optimiser(machine.get());
  for (Candidate &candidate : candidates) {
    candidate.vector = vectorise(*cast<Function>(candidate.function),
                                 requests[candidate.request].parameters, optimiser);
  }
  SmallVector<Function *> vectorCode = definitionsIn(module);

  for (Function *function : threads)
    addImplicitCollectives(*function);
  CheckedCode checkedCode(module);
  for (Candidate &candidate : candidates) {
    auto &thread = *cast<Function>(candidate.function);
    if (reachesCollective(thread))
      candidate.scheduling = Scheduling::Fibers;
    candidate.checked = checkedCode.versionOf(thread, requests[candidate.request].parameters);
  }
  append_range(threads, drop_begin(definitionsIn(module), vectorCode.size()));
  for (Function *function : threads)
    callRuntimeForCollectives(*function);

  forgetSource(module);
  ThreadContext context(module);
  context.passTo(threads);
  for (const Candidate &candidate : candidates) {
    auto withLoops = [&](Value *thread) {
      return buildBlockLoops(*cast<Function>(thread), requests[candidate.request].parameters,
                             candidate.shared, context, candidate.scheduling);
    };
    CpuKernelResult &kernel = results[candidate.request];
    kernel.function = buildEntry(*withLoops(candidate.function), candidate.vector);
    kernel.vectorObstacle = candidate.vector.obstacle;
    kernel.checked = withLoops(candidate.checked);
    leaveUnoptimised(*kernel.checked);
  }
}

} // namespace

CpuModule buildCpuModule(const Module &device, ArrayRef<CpuKernelRequest> kernels,
                         ArrayRef<const GlobalVariable *> variables) {
  SmallVector<const GlobalValue *> requested(variables);
  for (const CpuKernelRequest &request : kernels)
    requested.push_back(request.kernel);
  GlobalSet needed = reachableFrom(requested);
  ValueToValueMapTy copies;
  CpuModule result;
  result.module = CloneModule(device, copies,
                              [&](const GlobalValue *global) { return needed.contains(global); });
  Module &module = *result.module;

  SmallVector<const GlobalValue *> roots;
  SmallVector<Function *> functions;
  for (const GlobalValue *global : requested)
    roots.push_back(cast<GlobalValue>(copies[global]));
  for (const CpuKernelRequest &request : kernels)
    functions.push_back(cast<Function>(copies[request.kernel]));
  keepOnly(module, roots);

  SmallVector<const GlobalValue *> mirrors;
  for (const GlobalVariable *variable : variables) {
    auto &copy = *cast<GlobalVariable>(copies[variable]);
    result.variables.push_back(canMirror(copy) ? mirror(copy) : nullptr);
    if (result.variables.back())
      mirrors.push_back(result.variables.back());
  }
  defineBuiltinObjects(module);
  internalise(module);

  // Lowering comes first, so that whatever it leaves is an obstacle.
  GlobalSet provided = lowerOperations(module);
  provided.insert_range(mirrors);
  result.kernels.resize(kernels.size());
  std::vector<Candidate> candidates = chooseKernels(module, functions, provided, result.kernels);
  roots = mirrors;
  for (const Candidate &candidate : candidates)
    roots.push_back(cast<Function>(candidate.function));
  keepOnly(module, roots);

  buildKernels(module, candidates, kernels, result.kernels);
  roots = mirrors;
  for (const Candidate &candidate : candidates) {
    const CpuKernelResult &kernel = result.kernels[candidate.request];
    roots.append({kernel.function, kernel.checked});
  }
  keepOnly(module, roots);
  return result;
}

} // namespace memcuda
