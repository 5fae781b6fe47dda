#include "rewriter/accesses/Prepare.h"

#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/ADT/SCCIterator.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Analysis/CFG.h"
#include "llvm/Analysis/CallGraph.h"
#include "llvm/Analysis/InlineCost.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;

namespace memcuda {
namespace {

/// Instructions that a function may grow to by inlining.
constexpr size_t sizeBudget = 100'000;

/// What the device library's integer function `call` computes, or null if it is another function.
Value *integerFunction(CallInst &call, StringRef name) {
  IRBuilder<> builder(&call);
  auto extreme = StringSwitch<Intrinsic::ID>(name)
                     .Cases({"min", "llmin"}, Intrinsic::smin)
                     .Cases({"max", "llmax"}, Intrinsic::smax)
                     .Cases({"umin", "ullmin"}, Intrinsic::umin)
                     .Cases({"umax", "ullmax"}, Intrinsic::umax)
                     .Default(Intrinsic::not_intrinsic);
  if (extreme != Intrinsic::not_intrinsic)
    return builder.CreateBinaryIntrinsic(extreme, call.getArgOperand(0), call.getArgOperand(1));
  if (name == "abs" || name == "llabs")
    return builder.CreateBinaryIntrinsic(Intrinsic::abs, call.getArgOperand(0), builder.getFalse());
  if (name != "mul24" && name != "umul24")
    return nullptr;
  auto low24 = [&](unsigned operand) {
    Value *low = builder.CreateTrunc(call.getArgOperand(operand), builder.getIntNTy(24));
    return builder.CreateIntCast(low, call.getType(), name == "mul24");
  };
  Value *first = low24(0);
  return builder.CreateMul(first, low24(1));
}

void exposeDeviceLibrary(Module &module) {
  for (Function &function : module) {
    StringRef name = function.getName();
    if (!function.isDeclaration() || !name.consume_front("__nv_"))
      continue;
    for (User *user : make_early_inc_range(function.users())) {
      auto *call = dyn_cast<CallInst>(user);
      if (Value *replacement = call ? integerFunction(*call, name) : nullptr) {
        call->replaceAllUsesWith(replacement);
        call->eraseFromParent();
      }
    }
  }
}

/// A thread may change its struct parameters. With a local copy for that, what is left of the
/// parameter is only read, and its members are the launch's arguments.
void copyStructParameters(Function &kernel) {
  IRBuilder<> builder(&*kernel.getEntryBlock().getFirstInsertionPt());
  for (Argument &parameter : kernel.args()) {
    if (!parameter.hasByValAttr() || parameter.use_empty())
      continue;
    Type *type = parameter.getParamByValType();
    Align alignment = parameter.getParamAlign().valueOrOne();
    AllocaInst *copy = builder.CreateAlloca(type);
    copy->setAlignment(alignment);
    parameter.replaceAllUsesWith(copy);
    builder.CreateMemCpy(copy, alignment, &parameter, alignment,
                         kernel.getDataLayout().getTypeAllocSize(type));
    parameter.addAttr(Attribute::ReadOnly);
    parameter.addAttr(Attribute::NoAlias);
  }
}

void inlineCalls(Function &caller, const SmallPtrSetImpl<Function *> &recursive) {
  SmallVector<CallInst *> calls;
  for (Instruction &instruction : instructions(caller))
    if (auto *call = dyn_cast<CallInst>(&instruction))
      calls.push_back(call);
  size_t size = caller.getInstructionCount();
  for (CallInst *call : calls) {
    Function *callee = call->getCalledFunction();
    if (!callee || callee->isDeclaration() || recursive.contains(callee) ||
        !isInlineViable(*callee).isSuccess() || size + callee->getInstructionCount() > sizeBudget)
      continue;
    size += callee->getInstructionCount();
    InlineFunctionInfo info;
    InlineFunction(*call, info);
  }
}

class Optimiser {
public:
  Optimiser() {
    builder.registerModuleAnalyses(modules);
    builder.registerCGSCCAnalyses(components);
    builder.registerFunctionAnalyses(functions);
    builder.registerLoopAnalyses(loops);
    builder.crossRegisterProxies(loops, functions, components, modules);
  }

  void run(StringRef pipeline, Function &function) {
    auto [entry, isNew] = pipelines.try_emplace(pipeline);
    if (isNew)
      cantFail(builder.parsePassPipeline(entry->second, pipeline));
    entry->second.run(function, functions);
    functions.clear(function, function.getName());
  }

private:
  LoopAnalysisManager loops;
  FunctionAnalysisManager functions;
  CGSCCAnalysisManager components;
  ModuleAnalysisManager modules;
  PassBuilder builder;
  StringMap<FunctionPassManager> pipelines;
};

bool isIrreducible(Function &function) {
  DominatorTree dominators(function);
  LoopInfo loops(dominators);
  ReversePostOrderTraversal<Function *> order(&function);
  return containsIrreducibleCFG<BasicBlock *>(order, loops);
}

} // namespace

void prepareDeviceModule(Module &module) {
  exposeDeviceLibrary(module);

  // Callees come first, so that each helper is simplified once and not at every use.
  SmallVector<Function *> bottomUp;
  SmallPtrSet<Function *, 8> recursive;
  {
    CallGraph graph(module);
    for (Function &function : module)
      graph.getExternalCallingNode()->addCalledFunction(nullptr, graph[&function]);
    for (auto component = scc_begin(&graph); !component.isAtEnd(); ++component) {
      for (CallGraphNode *node : *component) {
        Function *function = node->getFunction();
        if (!function || function->isDeclaration())
          continue;
        bottomUp.push_back(function);
        if (component.hasCycle())
          recursive.insert(function);
      }
    }
  }

  Optimiser optimiser;
  for (Function *function : bottomUp) {
    function->removeFnAttr(Attribute::OptimizeNone);
    inlineCalls(*function, recursive);
    bool isKernel = function->getCallingConv() == CallingConv::PTX_Kernel;
    if (isKernel)
      copyStructParameters(*function);
    optimiser.run("lower-expect,sroa,early-cse,simplifycfg", *function);
    if (!isKernel)
      continue;
    optimiser.run("instcombine<no-verify-fixpoint>,sroa,early-cse<memssa>,simplifycfg,"
                  "loop-mssa(licm),instcombine<no-verify-fixpoint>,adce,simplifycfg",
                  *function);
    if (isIrreducible(*function))
      optimiser.run("lower-switch,fix-irreducible", *function);
    optimiser.run("loop-simplify", *function);
  }
}

} // namespace memcuda
