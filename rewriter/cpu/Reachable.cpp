#include "rewriter/cpu/Reachable.h"

#include "llvm/IR/Function.h"
#include "llvm/IR/InstIterator.h"

using namespace llvm;

namespace memcuda::cpu {
namespace {

void addNamed(const User &user, GlobalSet &found) {
  for (const Value *operand : user.operand_values()) {
    if (const auto *global = dyn_cast<GlobalValue>(operand))
      found.insert(global);
    else if (const auto *constant = dyn_cast<Constant>(operand))
      addNamed(*constant, found);
  }
}

} // namespace

GlobalSet namedBy(const User &user) {
  GlobalSet found;
  addNamed(user, found);
  return found;
}

GlobalSet reachableFrom(ArrayRef<const GlobalValue *> roots) {
  GlobalSet found(roots.begin(), roots.end());
  for (size_t next = 0; next < found.size(); ++next) {
    if (const auto *function = dyn_cast<Function>(found[next])) {
      for (const Instruction &instruction : instructions(function))
        addNamed(instruction, found);
    } else {
      addNamed(*found[next], found);
    }
  }
  return found;
}

} // namespace memcuda::cpu
