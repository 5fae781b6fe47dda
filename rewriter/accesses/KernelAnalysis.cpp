#include "rewriter/accesses/KernelAnalysis.h"

#include "rewriter/accesses/AccessList.h"
#include "rewriter/accesses/Profile.h"
#include "rewriter/accesses/ShapeBlindness.h"
#include "rewriter/accesses/Sharing.h"

#include "rewriter/accesses/DeviceTies.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/IR/InstIterator.h"

using namespace llvm;

namespace memcuda {
namespace {

std::vector<abi::Parameter> packParameters(const Function &kernel) {
  const DataLayout &layout = kernel.getDataLayout();
  std::vector<abi::Parameter> parameters;
  uint64_t end = 0;
  for (const Argument &argument : kernel.args()) {
    Type *type = argument.hasByValAttr() ? argument.getParamByValType() : argument.getType();
    Align alignment = layout.getABITypeAlign(type);
    if (argument.hasByValAttr())
      alignment = std::max(alignment, argument.getParamAlign().valueOrOne());
    auto offset = static_cast<uint32_t>(alignTo(end, alignment));
    auto bytes = static_cast<uint32_t>(layout.getTypeAllocSize(type));
    parameters.push_back({argument.getName().str(), offset, bytes});
    end = offset + bytes;
  }
  return parameters;
}

void addGlobalsIn(const Value *value, SmallPtrSetImpl<const Value *> &globals) {
  const auto *constant = dyn_cast<Constant>(value);
  if (!constant || isa<Function, ConstantData>(constant) || !globals.insert(constant).second)
    return;
  // A variable's operand is its initialiser, which may point at other variables.
  for (const Value *operand : constant->operands())
    addGlobalsIn(operand, globals);
}

/// Fills in the table's lists of variables, and returns those that the kernel only reads.
ReadOnlyVariables findVariables(const DeviceModule &module, const Function &kernel,
                                const std::vector<Touch> &touches, abi::KernelTable &table) {
  SmallPtrSet<const Value *, 16> used;
  SmallPtrSet<const Value *, 16> written;
  for (const Function *function : functionsFrom(kernel)) {
    for (const Instruction &instruction : instructions(*function)) {
      for (const Value *operand : instruction.operands())
        addGlobalsIn(operand, used);
      if (callsUnseenCode(instruction))
        used.insert_range(module.variables);
    }
  }
  bool writesAnywhere = false;
  for (const Touch &touch : touches) {
    if (touch.kind == abi::AccessKind::Read)
      continue;
    written.insert_range(touch.origin.objects);
    // An intrinsic, such as a barrier, writes nothing that its arguments do not lead to.
    bool isOpaque = !touch.address && !isa<IntrinsicInst>(touch.instruction);
    writesAnywhere = writesAnywhere || touch.origin.foreign || isOpaque;
  }

  constexpr unsigned constantSpace = 4;
  ReadOnlyVariables readOnly;
  for (auto [index, variable] : enumerate(module.variables)) {
    if (!used.contains(variable))
      continue;
    table.usedVariables.push_back(index);
    bool writable = !variable->isConstant() && variable->getAddressSpace() != constantSpace;
    if (writable && (writesAnywhere || written.contains(variable)))
      table.writtenVariables.push_back(index);
    else
      readOnly[variable] = index;
  }
  return readOnly;
}

} // namespace

abi::KernelTable analyseKernel(const DeviceModule &module, const DeviceKernel &kernel) {
  Function &function = *kernel.function;
  abi::KernelTable table;
  table.symbol = function.getName();
  table.name = demangle(table.symbol);
  table.parameters = packParameters(function);

  Origins origins(kernel, table);
  std::vector<Touch> touches = findTouches(function, origins);
  table.chunkObstacle = findBlockDependence(function, touches);
  table.shapeObstacle = table.chunkObstacle ? table.chunkObstacle : findShapeDependence(function);
  table.deviceTie = findDeviceTie(function);
  table.storesVariableAddress = storesVariableAddress(function);
  table.effects = findEffects(function);
  table.hasHiddenWork = hasHiddenWork(function, touches);
  findStoreSizes(touches, table);
  Translator translator(function, table, origins, findVariables(module, function, touches, table));
  // The list drops the loops that no access needs. The profile comes after it, so that it cannot
  // use up the list's budgets.
  std::vector<abi::Loop> loops = table.loops;
  listAccesses(touches, origins, translator, table);
  table.profile = profileKernel(function, touches, translator, loops, table.pointers);
  return table;
}

} // namespace memcuda
