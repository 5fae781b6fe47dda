#include "rewriter/cpu/CpuModule.h"

#include "rewriter/cpu/BlockLoops.h"
#include "rewriter/cpu/CheckedCode.h"
#include "rewriter/cpu/HostTarget.h"
#include "rewriter/cpu/Lowering.h"
#include "rewriter/cpu/Obstacles.h"
#include "rewriter/cpu/Variables.h"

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
      if (!lowerLibdeviceCall(*call) && !lowerInlinePtx(*call))
        lowerBuiltinCall(*call);
    }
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

void retarget(Module &module) {
  StripDebugInfo(module);
  for (NamedMDNode &node : make_early_inc_range(module.named_metadata()))
    module.eraseNamedMetadata(&node);
  module.setModuleInlineAsm("");
  std::unique_ptr<TargetMachine> machine = createHostMachine();
  module.setTargetTriple(machine->getTargetTriple());
  module.setDataLayout(machine->createDataLayout());
  module.setPICLevel(PICLevel::BigPIC);
  for (Function &function : module) {
    if (function.isDeclaration())
      continue;
    function.setCallingConv(CallingConv::C);
    function.setAttributes(function.getAttributes().removeFnAttributes(module.getContext()));
    // A failed assertion throws through any of them.
    function.setUWTableKind(UWTableKind::Default);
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

  CheckedCode checkedCode(module);
  for (Candidate &candidate : candidates)
    candidate.checked = checkedCode.versionOf(*cast<Function>(candidate.function),
                                              kernels[candidate.request].parameters);

  retarget(module);
  ThreadContext context(module);
  context.passToFunctions();
  roots = mirrors;
  for (const Candidate &candidate : candidates) {
    auto withLoops = [&](Value *thread) {
      return buildBlockLoops(*cast<Function>(thread), kernels[candidate.request].parameters,
                             candidate.shared, context);
    };
    CpuKernelResult &kernel = result.kernels[candidate.request];
    kernel.function = withLoops(candidate.function);
    kernel.checked = withLoops(candidate.checked);
    leaveUnoptimised(*kernel.checked);
    roots.append({kernel.function, kernel.checked});
  }
  keepOnly(module, roots);
  return result;
}

} // namespace memcuda
