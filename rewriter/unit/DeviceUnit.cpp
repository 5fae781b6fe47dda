#include "rewriter/unit/DeviceUnit.h"

#include "rewriter/accesses/KernelAnalysis.h"
#include "rewriter/accesses/Prepare.h"
#include "rewriter/accesses/UserLine.h"
#include "rewriter/unit/SymbolMatcher.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/Constants.h"
#include "llvm/Support/xxhash.h"

#include <filesystem>

using namespace llvm;

namespace memcuda {
namespace {

std::vector<abi::KernelTable> analyseKernels(DeviceModule &device) {
  prepareDeviceModule(*device.module);
  std::vector<abi::KernelTable> tables;
  tables.reserve(device.kernels.size());
  for (const DeviceKernel &kernel : device.kernels)
    tables.push_back(analyseKernel(device, kernel));
  return tables;
}

/// The parts of a table that decide what is copied.
std::string essenceOf(abi::KernelTable table) {
  for (abi::Access &access : table.accesses)
    access.where = {};
  table.chunkObstacle = {};
  table.profile = {};
  return abi::encode({{std::move(table)}, {}});
}

/// Makes `table` true of whatever the kernel does with its pointers on any architecture.
void assumeNothing(abi::KernelTable &table, const abi::KernelTable *other, abi::SourceLine where) {
  std::vector<abi::Access> indirect;
  for (const abi::KernelTable *version : {static_cast<const abi::KernelTable *>(&table), other})
    if (version && version->pointers.size() == table.pointers.size())
      copy_if(version->accesses, std::back_inserter(indirect), std::mem_fn(&abi::Access::indirect));
  table.nodes = {{.op = abi::Op::Constant, .width = 1, .value = 1}};
  table.loops.clear();
  table.accesses.clear();
  auto add = [&](uint32_t pointer, abi::AccessKind kind, bool isIndirect) {
    table.accesses.push_back({pointer, kind, abi::none, 1, 0, false, false, isIndirect, where});
  };
  for (const abi::Access &access : indirect)
    add(access.pointer, access.kind, true);
  for (auto [index, pointer] : enumerate(table.pointers)) {
    add(index, abi::AccessKind::Atomic, false);
    pointer.family = 0;
    if (other && index < other->pointers.size() && other->pointers[index].escapes)
      pointer = other->pointers[index];
  }
  table.chunkObstacle = {"code that differs between GPU architectures", std::move(where)};
}

Constant *privateConstant(Module &module, Constant *value) {
  return new GlobalVariable(module, value->getType(), true, GlobalValue::PrivateLinkage, value);
}

template <class Range> Constant *pointerArray(Module &module, const Range &values) {
  auto *pointer = PointerType::get(module.getContext(), 0);
  std::vector<Constant *> entries;
  entries.reserve(range_size(values));
  for (Constant *value : values)
    entries.push_back(value ? value : ConstantPointerNull::get(pointer));
  return privateConstant(module,
                         ConstantArray::get(ArrayType::get(pointer, entries.size()), entries));
}

} // namespace

std::optional<DeviceUnit> DeviceUnit::analyse(SourceFile source,
                                              ArrayRef<Architecture> architectures,
                                              raw_ostream &messages) {
  source.architecture = architectures.front();
  std::optional<DeviceModule> device = compileDeviceSide(source, messages);
  if (!device)
    return std::nullopt;
  DeviceUnit unit(source, std::move(*device));
  std::vector<abi::KernelTable> &kernels = unit.tables.kernels = analyseKernels(unit.device);

  for (const Architecture &architecture : architectures.drop_front()) {
    if (!unit.device.dependsOnArchitecture)
      break;
    source.architecture = architecture;
    std::optional<DeviceModule> variant = compileDeviceSide(source, messages);
    if (!variant)
      return std::nullopt;
    std::vector<abi::KernelTable> others = analyseKernels(*variant);
    for (auto [table, kernel] : zip(kernels, unit.device.kernels)) {
      auto other = std::ranges::find(others, table.symbol, &abi::KernelTable::symbol);
      bool found = other != others.end();
      if (!found || essenceOf(*other) != essenceOf(table))
        assumeNothing(table, found ? &*other : nullptr, userLine(kernel.function->front().front()));
      else if (other->chunkObstacle)
        table.chunkObstacle = other->chunkObstacle;
    }
  }

  const DataLayout &layout = unit.device.module->getDataLayout();
  for (const GlobalVariable *variable : unit.device.variables)
    unit.tables.variables.push_back(
        {variable->getName().str(), layout.getTypeAllocSize(variable->getValueType())});

  std::vector<CpuKernelRequest> requests;
  for (auto [table, kernel] : zip(kernels, unit.device.kernels))
    requests.push_back({kernel.function, table.parameters});
  unit.cpu = buildCpuModule(*unit.device.module, requests, unit.device.variables);
  for (auto [table, result] : zip(kernels, unit.cpu.kernels)) {
    table.cpuObstacle = result.obstacle;
    if (result.vectorObstacle)
      table.profile.cpuCode = abi::Profile::CpuCode::Scalar;
  }
  return unit;
}

void DeviceUnit::matchWithGpuCode(ArrayRef<TwinnedPtx> modules) {
  if (modules.empty())
    return;
  SymbolMatcher kernelNames;
  SymbolMatcher variableNames;
  StringMap<PtxKernel> gpuKernels;
  for (const TwinnedPtx &module : modules) {
    for (const PtxKernel &kernel : module.kernels) {
      auto [entry, isNew] = gpuKernels.try_emplace(kernel.symbol, kernel);
      if (!kernel.twinObstacle.empty())
        entry->second.twinObstacle = kernel.twinObstacle;
      kernelNames.add(kernel.symbol);
    }
    for (const std::string &variable : module.variables)
      variableNames.add(variable);
  }

  for (abi::Variable &variable : tables.variables)
    variable.symbol = variableNames.find(variable.symbol);
  for (auto [table, kernel] : zip(tables.kernels, device.kernels)) {
    table.symbol = kernelNames.find(table.symbol);
    PtxKernel gpu = gpuKernels.lookup(table.symbol);
    if (!equal(gpu.parameterBytes,
               map_range(table.parameters, std::mem_fn(&abi::Parameter::bytes))))
      table.symbol.clear();
    if (!table.chunkObstacle && !gpu.twinObstacle.empty()) {
      const DISubprogram *place = kernel.function->getSubprogram();
      table.chunkObstacle = {gpu.twinObstacle, {place->getFilename().str(), place->getLine()}};
    }
  }
}

std::string DeviceUnit::symbol() const {
  std::string identity = std::filesystem::absolute(source.path).string() +
                         join(source.arguments, " ") + registrar().str() + abi::encode(tables);
  return "memcuda_unit_" + utohexstr(xxh3_64bits(identity));
}

StringRef DeviceUnit::registrar() const {
  return source.isAutomatic ? "memcuda_v1_register_automatic_unit"
                            : "memcuda_v1_register_checked_unit";
}

/// nvcc and Clang only agree on a closure's layout where the rewriter has seen its launch. A
/// library's kernels are tuned to the GPU that it thinks it has.
bool DeviceUnit::runsUnannotated(const DeviceKernel &kernel) const {
  return !(kernel.takesClosure && source.isForNvcc) &&
         isUserFile(*device.module, kernel.function->getSubprogram()->getFilename());
}

void DeviceUnit::defineSymbol() {
  Module &module = *cpu.module;
  LLVMContext &context = module.getContext();
  std::string bytes = abi::encode(tables);
  Constant *unit = ConstantStruct::getAnon(
      {privateConstant(module, ConstantDataArray::getString(context, bytes, false)),
       ConstantInt::get(Type::getInt64Ty(context), bytes.size()),
       pointerArray(module, map_range(cpu.kernels, std::mem_fn(&CpuKernelResult::function))),
       pointerArray(module, cpu.variables),
       pointerArray(module, map_range(cpu.kernels, std::mem_fn(&CpuKernelResult::checked)))});
  if (source.isAutomatic) {
    std::vector<uint8_t> flags;
    flags.reserve(device.kernels.size());
    for (const DeviceKernel &kernel : device.kernels)
      flags.push_back(runsUnannotated(kernel));
    unit = ConstantStruct::getAnon(
        {unit, privateConstant(module, ConstantDataArray::get(context, flags))});
  }
  auto *definition = new GlobalVariable(module, unit->getType(), true, GlobalValue::WeakAnyLinkage,
                                        unit, symbol());
  definition->setVisibility(GlobalValue::HiddenVisibility);
}

Error DeviceUnit::writeObject(StringRef path) {
  defineSymbol();
  return writeHostObject(*cpu.module, path);
}

Expected<std::string> DeviceUnit::assembly() {
  defineSymbol();
  return hostAssembly(*cpu.module, symbol());
}

std::string DeviceUnit::registrationCode() const {
  // Assembler names keep this apart from any declarations that the file may have. The handle is
  // the one that nvcc's stub registers the file's kernels with.
  return "\nextern const char memcudaUnit[] __asm__(\"" + symbol() +
         "\") __attribute__((visibility(\"hidden\")));\n"
         "void memcudaRegisterUnit(const void *, void ***) __asm__(\"" +
         registrar().str() +
         "\");\n"
         "__attribute__((constructor(101))) static void memcudaRegisterThisUnit() {\n"
         "  memcudaRegisterUnit(memcudaUnit, &__nv_fatbinhandle_for_managed_rt);\n"
         "}\n";
}

} // namespace memcuda
