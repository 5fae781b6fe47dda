#include "rewriter/accesses/Touches.h"

#include "rewriter/accesses/UserLine.h"

#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Support/Regex.h"

using namespace llvm;

namespace memcuda {
namespace {

using abi::AccessKind;

StringRef assemblyOf(const CallBase &call) {
  const auto *assembly = dyn_cast<InlineAsm>(call.getCalledOperand());
  return assembly ? assembly->getAsmString() : "";
}

StringRef calleeName(const CallBase &call) {
  return call.getCalledFunction() ? call.getCalledFunction()->getName() : "";
}

struct PlainAssembly {
  AccessKind kind;
  uint64_t bytes;
};

/// The toolkit writes cache hints and some atomics as one PTX instruction on `[address]`.
std::optional<PlainAssembly> plainAssembly(StringRef text) {
  static const Regex pattern(R"(^[{[:space:]]*(ld|ldu|st|atom|red)((\.[[:alnum:]:_]+)+))"
                             R"([[:space:]][^;[]*\[\$[0-9]+\][^;[]*;[}[:space:]]*$)");
  static const Regex typePattern(R"((\.v([248]))?\.(b|u|s|f|bf)([0-9]+)(x2)?$)");
  SmallVector<StringRef> parts;
  SmallVector<StringRef> type;
  uint64_t bits = 0;
  if (!pattern.match(text, &parts) || !typePattern.match(parts[2], &type) ||
      type[4].getAsInteger(10, bits))
    return std::nullopt;
  uint64_t bytes = bits / 8 * (type[2].empty() ? 1 : type[2][0] - '0') * (type[5].empty() ? 1 : 2);
  if (parts[1].starts_with("ld"))
    return PlainAssembly{AccessKind::Read, bytes};
  return PlainAssembly{parts[1] == "st" ? AccessKind::Write : AccessKind::Atomic, bytes};
}

class TouchFinder {
public:
  TouchFinder(const Origins &origins, std::vector<Touch> &touches)
      : origins(origins), touches(touches) {}

  void visit(const Instruction &next) {
    instruction = &next;
    if (const auto *load = dyn_cast<LoadInst>(instruction))
      add(AccessKind::Read, load->getPointerOperand(), sizeOf(load->getType()));
    else if (const auto *store = dyn_cast<StoreInst>(instruction))
      add(AccessKind::Write, store->getPointerOperand(),
          sizeOf(store->getValueOperand()->getType()));
    else if (isa<AtomicRMWInst, AtomicCmpXchgInst>(instruction))
      add(AccessKind::Atomic, instruction->getOperand(0),
          sizeOf(instruction->getOperand(1)->getType()));
    else if (const auto *bulk = dyn_cast<MemIntrinsic>(instruction))
      visitBulk(*bulk);
    else if (const auto *call = dyn_cast<CallBase>(instruction))
      visitCall(*call);
  }

private:
  uint64_t sizeOf(Type *type) const { return instruction->getDataLayout().getTypeStoreSize(type); }

  void add(AccessKind kind, const Value *address, uint64_t bytes, const Value *length = nullptr) {
    if (bytes > 0)
      touches.push_back({instruction, kind, origins.targetOf(address), address, bytes, length});
  }

  void visitBulk(const MemIntrinsic &bulk) {
    const auto *constant = dyn_cast<ConstantInt>(bulk.getLength());
    bool fixed = constant && constant->getValue().isIntN(31);
    uint64_t bytes = fixed ? constant->getZExtValue() : 1;
    const Value *length = fixed ? nullptr : bulk.getLength();
    if (const auto *copy = dyn_cast<MemTransferInst>(&bulk))
      add(AccessKind::Read, copy->getRawSource(), bytes, length);
    add(AccessKind::Write, bulk.getRawDest(), bytes, length);
  }

  void visitCall(const CallBase &call) {
    StringRef name = calleeName(call);
    if ((isa<IntrinsicInst>(call) &&
         (call.doesNotAccessMemory() || cast<IntrinsicInst>(call).isAssumeLikeIntrinsic())) ||
        name == "__assertfail" || name == "vprintf" || name == "free" ||
        (call.isInlineAsm() && !assemblyOf(call).contains('[')) ||
        assemblyOf(call).ltrim().starts_with("prefetch"))
      return;

    auto isPointer = [](const Use &argument) { return argument->getType()->isPointerTy(); };
    auto pointers = make_filter_range(call.args(), isPointer);
    std::optional<PlainAssembly> plain = plainAssembly(assemblyOf(call));
    if (plain && hasSingleElement(pointers))
      return add(plain->kind, *pointers.begin(), plain->bytes);
    if (name.starts_with("llvm.nvvm.atomic."))
      return add(AccessKind::Atomic, call.getArgOperand(0), sizeOf(call.getType()));
    if (name.starts_with("llvm.nvvm.ldu."))
      return add(AccessKind::Read, call.getArgOperand(0), sizeOf(call.getType()));
    // The maths library returns second results through pointers.
    bool givesNumber = name.contains("sincos") || name.starts_with("__nv_modf");
    if (name.starts_with("__nv_") &&
        (givesNumber || name.contains("frexp") || name.contains("remquo"))) {
      for (const Use &result : pointers)
        add(AccessKind::Write, result, givesNumber ? sizeOf(call.getArgOperand(0)->getType()) : 4);
      return;
    }

    Origin anywhere;
    for (const Value *argument : call.args())
      anywhere.add(isa<IntrinsicInst>(call) ? origins.of(argument)
                                            : origins.reachableFrom(argument));
    touches.push_back({instruction, AccessKind::Read, anywhere});
    if (!call.onlyReadsMemory())
      touches.push_back(
          {instruction,
           isLibraryCall(call) && !call.isInlineAsm() ? AccessKind::Write : AccessKind::Atomic,
           anywhere});
  }

  const Origins &origins;
  std::vector<Touch> &touches;
  const Instruction *instruction = nullptr;
};

bool isBlockPrivate(const Origin &origin) {
  return origin.pointers.empty() && origin.loadedFrom.empty() && !origin.foreign &&
         all_of(origin.objects, isScratch);
}

/// For an instruction that may touch memory which all blocks share.
StringRef dependenceThroughMemory(const Instruction &instruction) {
  const auto *call = dyn_cast<CallBase>(&instruction);
  bool isAtomic = isa<AtomicRMWInst, AtomicCmpXchgInst>(instruction) ||
                  (call && (calleeName(*call).starts_with("llvm.nvvm.atomic.") ||
                            assemblyOf(*call).contains("atom.")));
  if (isAtomic)
    return instruction.use_empty() ? "" : "the result of an atomic operation";
  static const Regex ordered(R"(\.(volatile|acquire|release|relaxed))");
  if (instruction.isVolatile() || instruction.isAtomic() ||
      (call && ordered.match(assemblyOf(*call))))
    return "a volatile or atomic load or store";
  return "";
}

StringRef otherDependence(const Instruction &instruction) {
  static const Regex fence(R"(membar\.(gl|sys)|fence\..*(gpu|sys))");
  const auto *call = dyn_cast<CallBase>(&instruction);
  if (isa<FenceInst>(instruction) ||
      (call && (fence.match(calleeName(*call)) || fence.match(assemblyOf(*call)))))
    return "a memory fence";
  if (callsUnseenCode(instruction))
    return "a call to a function whose body is not visible";
  return "";
}

} // namespace

bool callsUnseenCode(const Instruction &instruction) {
  const auto *call = dyn_cast<CallBase>(&instruction);
  return call && !isLibraryCall(*call) &&
         (!call->getCalledFunction() || call->getCalledFunction()->isDeclaration());
}

std::vector<Touch> findTouches(const Function &kernel, const Origins &origins) {
  std::vector<Touch> touches;
  TouchFinder finder(origins, touches);
  for (const Instruction &instruction : instructions(kernel))
    finder.visit(instruction);
  return touches;
}

SetVector<const Function *> functionsFrom(const Function &kernel) {
  SetVector<const Function *> functions;
  functions.insert(&kernel);
  for (size_t index = 0; index < functions.size(); ++index) {
    for (const Instruction &instruction : instructions(*functions[index])) {
      const auto *call = dyn_cast<CallBase>(&instruction);
      if (!call || call->isInlineAsm())
        continue;
      const Function *callee = call->getCalledFunction();
      if (callee && !callee->isDeclaration())
        functions.insert(callee);
      if (callee)
        continue;
      for (const Function &candidate : *kernel.getParent())
        if (!candidate.isDeclaration() && candidate.hasAddressTaken())
          functions.insert(&candidate);
    }
  }
  return functions;
}

abi::Obstacle findBlockDependence(const Function &kernel, const std::vector<Touch> &touches) {
  for (const Touch &touch : touches)
    if (StringRef what = dependenceThroughMemory(*touch.instruction);
        !what.empty() && !isBlockPrivate(touch.origin))
      return {what.str(), userLine(*touch.instruction)};
  for (const Function *function : functionsFrom(kernel)) {
    for (const Instruction &instruction : instructions(*function)) {
      StringRef what = otherDependence(instruction);
      if (what.empty() && function != &kernel)
        what = dependenceThroughMemory(instruction);
      if (!what.empty())
        return {what.str(), userLine(instruction)};
    }
  }
  return {};
}

abi::Effects findEffects(const Function &kernel) {
  static const Regex texture(R"((^|[^[:alnum:]_])(tex|tld4)\.)");
  static const Regex surface(R"((^|[^[:alnum:]_])(suld|sust|sured)\.)");
  abi::Effects effects;
  for (const Function *function : functionsFrom(kernel)) {
    for (const Instruction &instruction : instructions(*function)) {
      const auto *call = dyn_cast<CallBase>(&instruction);
      if (!call)
        continue;
      if (callsUnseenCode(instruction))
        return {true, true, true};
      StringRef name = call->isInlineAsm() ? assemblyOf(*call) : calleeName(*call);
      effects.prints = effects.prints || name == "vprintf";
      effects.readsTextures = effects.readsTextures || texture.match(name);
      effects.usesSurfaces = effects.usesSurfaces || surface.match(name);
    }
  }
  return effects;
}

} // namespace memcuda
