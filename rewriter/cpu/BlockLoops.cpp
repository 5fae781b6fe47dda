#include "rewriter/cpu/BlockLoops.h"

#include "rewriter/cpu/Reachable.h"
#include "runtime/abi/Unit.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace memcuda::cpu {
namespace {

constexpr unsigned maxThreadsPerBlock = 1024;
constexpr Align vectorAlignment = Align::Constant<16>();

bool isOnlyRead(const Value &address) {
  return all_of(address.uses(), [](const Use &use) {
    const User *user = use.getUser();
    if (isa<GetElementPtrInst>(user))
      return isOnlyRead(*user);
    if (const auto *copy = dyn_cast<MemTransferInst>(user))
      return &use == &copy->getRawSourceUse();
    return isa<LoadInst>(user);
  });
}

/// Threads reuse one stack slot for their local memory, so with any they are not independent.
bool usesLocalMemory(const Function &thread) {
  return any_of(reachableFrom({&thread}), [](const GlobalValue *global) {
    const auto *function = dyn_cast<Function>(global);
    return function && (function->getAttributes().hasAttrSomewhere(Attribute::ByVal) ||
                        any_of(instructions(function), IsaPred<AllocaInst>));
  });
}

class BlockLoops {
public:
  BlockLoops(Function &thread, const ThreadContext &layout)
      : thread(thread), layout(layout), builder(thread.getContext()) {
    auto *type = FunctionType::get(builder.getVoidTy(), {builder.getPtrTy(), builder.getPtrTy()},
                                   /*isVarArg=*/false);
    function = Function::Create(type, GlobalValue::InternalLinkage, thread.getName() + ".blocks",
                                thread.getParent());
    function->setUWTableKind(UWTableKind::Default);
    builder.SetInsertPoint(BasicBlock::Create(builder.getContext(), "entry", function));
    context = builder.CreateAlloca(layout.type(), nullptr, "context");
  }

  Function *build(ArrayRef<abi::Parameter> parameters, ArrayRef<const GlobalVariable *> shared) {
    assert(parameters.size() + 1 == thread.arg_size() && "one place per parameter");
    for (auto [argument, parameter] : zip(thread.args(), parameters))
      arguments.push_back(unpack(argument, parameter));
    arguments.push_back(context);
    for (const GlobalVariable *variable : shared)
      builder.CreateStore(sharedStorage(*variable), layout.slot(builder, context, *variable));
    for (unsigned axis = 0; axis < 3; ++axis) {
      origin[axis] = readShape(offsetof(abi::CpuBlocks, origin), axis);
      extent[axis] = readShape(offsetof(abi::CpuBlocks, extent), axis);
      blockSize[axis] = readShape(offsetof(abi::CpuBlocks, blockSize), axis);
      blockSize[axis]->setMetadata(
          LLVMContext::MD_range, MDBuilder(builder.getContext())
                                     .createRange(APInt(32, 1), APInt(32, maxThreadsPerBlock + 1)));
      set(Builtin::BlockSize, axis, blockSize[axis]);
      set(Builtin::GridSize, axis, readShape(offsetof(abi::CpuBlocks, gridSize), axis));
    }
    loopOverBlocks(2);
    builder.CreateRetVoid();
    return function;
  }

private:
  Value *unpack(Argument &argument, const abi::Parameter &parameter) {
    Value *address = at(function->getArg(0), parameter.offset);
    if (Type *type = argument.getParamByValType()) {
      AllocaInst *copy = allocate(type, argument.getParamAlign());
      builder.CreateMemCpy(copy, copy->getAlign(), address, Align(1), parameter.bytes);
      // Only a thread that may change the structure needs a copy of its own.
      if (isOnlyRead(argument))
        argument.removeAttr(Attribute::ByVal);
      return copy;
    }
    if (argument.getType()->isIntegerTy(1))
      return builder.CreateIsNotNull(builder.CreateLoad(builder.getInt8Ty(), address));
    return builder.CreateAlignedLoad(argument.getType(), address, Align(1));
  }

  Value *sharedStorage(const GlobalVariable &variable) {
    if (!variable.isDeclaration())
      return allocate(variable.getValueType(), variable.getAlign());
    return builder.CreateLoad(builder.getPtrTy(),
                              at(function->getArg(1), offsetof(abi::CpuBlocks, dynamicShared)));
  }

  void loopOverBlocks(unsigned axis) {
    loop("block", extent[axis], [&](Value *index) {
      set(Builtin::BlockIndex, axis, builder.CreateNUWAdd(origin[axis], index));
      if (axis > 0)
        loopOverBlocks(axis - 1);
      else
        loopOverThreads(2);
    });
  }

  void loopOverThreads(unsigned axis) {
    CallInst *call = nullptr;
    BranchInst *latch = loop("thread", blockSize[axis], [&](Value *index) {
      set(Builtin::ThreadIndex, axis, index);
      if (axis > 0)
        loopOverThreads(axis - 1);
      else
        call = builder.CreateCall(&thread, arguments);
    });
    if (!call)
      return;
    call->setAttributes(thread.getAttributes().removeFnAttributes(builder.getContext()));
    call->addFnAttr(Attribute::AlwaysInline);
    if (!usesLocalMemory(thread))
      markIndependent(*latch, *call);
  }

  /// Without barriers, threads that depend on each other's order have a race on the GPU too.
  /// Saying so spares the vectoriser its alias checks. Inlining passes the mark on.
  void markIndependent(BranchInst &latch, CallInst &call) {
    LLVMContext &llvm = builder.getContext();
    MDNode *accesses = MDNode::getDistinct(llvm, {});
    call.setMetadata(LLVMContext::MD_access_group, accesses);
    MDNode *parallel =
        MDNode::get(llvm, {MDString::get(llvm, "llvm.loop.parallel_accesses"), accesses});
    MDNode *identity = MDNode::getDistinct(llvm, {nullptr, parallel});
    identity->replaceOperandWith(0, identity);
    latch.setMetadata(LLVMContext::MD_loop, identity);
  }

  /// Runs `body` for each index below `count`, which is at least 1.
  BranchInst *loop(StringRef name, Value *count, function_ref<void(Value *)> body) {
    BasicBlock *before = builder.GetInsertBlock();
    auto *header = BasicBlock::Create(builder.getContext(), name, function);
    builder.CreateBr(header);
    builder.SetInsertPoint(header);
    PHINode *index = builder.CreatePHI(builder.getInt32Ty(), 2);
    body(index);
    Value *next =
        builder.CreateAdd(index, builder.getInt32(1), "", /*HasNUW=*/true, /*HasNSW=*/true);
    index->addIncoming(builder.getInt32(0), before);
    index->addIncoming(next, builder.GetInsertBlock());
    auto *after = BasicBlock::Create(builder.getContext(), name + ".end", function);
    BranchInst *latch = builder.CreateCondBr(builder.CreateICmpULT(next, count), header, after);
    builder.SetInsertPoint(after);
    return latch;
  }

  AllocaInst *allocate(Type *type, MaybeAlign alignment) {
    AllocaInst *storage = builder.CreateAlloca(type);
    storage->setAlignment(std::max(alignment.valueOrOne(), vectorAlignment));
    return storage;
  }

  Value *at(Value *base, uint64_t offset) {
    return builder.CreateInBoundsPtrAdd(base, builder.getInt64(offset));
  }

  LoadInst *readShape(size_t member, unsigned axis) {
    return builder.CreateLoad(builder.getInt32Ty(),
                              at(function->getArg(1), member + axis * sizeof(uint32_t)));
  }

  void set(Builtin builtin, unsigned axis, Value *value) {
    builder.CreateStore(value, layout.slot(builder, context, builtin, axis));
  }

  Function &thread;
  const ThreadContext &layout;
  IRBuilder<> builder;
  Function *function;
  Value *context;
  SmallVector<Value *> arguments;
  std::array<LoadInst *, 3> origin{};
  std::array<LoadInst *, 3> extent{};
  std::array<LoadInst *, 3> blockSize{};
};

} // namespace

Function *buildBlockLoops(Function &thread, ArrayRef<abi::Parameter> parameters,
                          ArrayRef<const GlobalVariable *> shared, const ThreadContext &layout) {
  return BlockLoops(thread, layout).build(parameters, shared);
}

} // namespace memcuda::cpu
