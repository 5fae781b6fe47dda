#include "rewriter/cpu/Lowering.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Operator.h"

using namespace llvm;

namespace memcuda::cpu {

void lowerMemory(Function &function) {
  for (Instruction &instruction : instructions(function)) {
    // Blocks run on several host threads, and the host knows none of the GPU's narrower scopes.
    if (instruction.isAtomic() && getAtomicSyncScopeID(&instruction) != SyncScope::SingleThread)
      setAtomicSyncScopeID(&instruction, SyncScope::System);

    // This is how __ldg arrives. The cast would hide the address from the vectoriser.
    auto *load = dyn_cast<LoadInst>(&instruction);
    if (!load)
      continue;
    load->setMetadata(LLVMContext::MD_invariant_load, nullptr);
    if (auto *cast = dyn_cast<AddrSpaceCastInst>(load->getPointerOperand()))
      load->setOperand(LoadInst::getPointerOperandIndex(), cast->getPointerOperand());
  }
}

} // namespace memcuda::cpu
