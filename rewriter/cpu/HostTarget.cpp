#include "rewriter/cpu/HostTarget.h"

#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/TargetSelect.h"

#include <mutex>

using namespace llvm;

namespace memcuda::cpu {

// Two things that the other stages rely on hold for x86-64: it lays out every type as NVPTX does,
// and it treats NVPTX's address spaces as one flat memory.
std::unique_ptr<TargetMachine> createHostMachine() {
  static std::once_flag registered;
  std::call_once(registered, [] {
    LLVMInitializeX86TargetInfo();
    LLVMInitializeX86Target();
    LLVMInitializeX86TargetMC();
    LLVMInitializeX86AsmPrinter();
  });

  Triple triple("x86_64-unknown-linux-gnu");
  std::string error;
  const Target *target = TargetRegistry::lookupTarget(triple, error);
  assert(target && "the target was just registered");
  TargetOptions options;
  options.UseInitArray = true;
  return std::unique_ptr<TargetMachine>(
      target->createTargetMachine(triple, "x86-64-v2", "", options, Reloc::PIC_));
}

} // namespace memcuda::cpu
