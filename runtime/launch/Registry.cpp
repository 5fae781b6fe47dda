#include "runtime/launch/Registry.h"

#include "runtime/memory/InitialValue.h"
#include "runtime/support/Statistics.h"

#include <algorithm>
#include <atomic>
#include <list>
#include <map>
#include <mutex>
#include <optional>
#include <unordered_map>

namespace memcuda::registry {
namespace {

struct DeviceName {
  void **module;
  std::string_view symbol;

  auto operator<=>(const DeviceName &) const = default;
};

struct LoadedUnit {
  const abi::Unit &unit;
  void ***module;
  // These may be null.
  const abi::CpuKernel *checkedKernels;
  const bool *runsUnannotated;
  /// Decoded when a launch first needs it.
  std::optional<abi::UnitTable> table;
  std::vector<KernelVariable> variables;
  std::vector<InitialValue> initialValues;
  uint32_t number = KernelNumber::lateUnit;
};

struct State {
  std::mutex mutex;
  std::list<LoadedUnit> units;
  /// A template's kernel may be registered by each file that instantiates it.
  std::unordered_multimap<const void *, DeviceName> names;
  std::map<DeviceName, const void *> variables;
  std::map<DeviceName, void **> managedSlots;
  std::unordered_map<const void *, Kernel> kernels;
  std::map<std::pair<uint32_t, uint32_t>, Kernel> numbered;
  bool isSealed = false;
};

std::atomic<bool> hasAutomaticUnit = false;

State &state() {
  static State &instance = *new State;
  return instance;
}

void decodeOnce(LoadedUnit &loaded) {
  if (loaded.table)
    return;
  loaded.table = abi::decode({loaded.unit.table, loaded.unit.tableSize});
  for (const abi::Variable &variable : loaded.table->variables) {
    auto known = state().variables.find({*loaded.module, variable.symbol});
    std::byte *storage = loaded.unit.cpuVariables[loaded.variables.size()];
    loaded.variables.push_back({known == state().variables.end() ? nullptr : known->second,
                                {storage, storage ? variable.bytes : 0}});
    loaded.initialValues.emplace_back(loaded.variables.back().storage);
  }
}

/// Calls `visit(unit, symbol)` for the units that may define `address`, until it returns true.
template <class Visit> void searchUnits(const void *address, Visit visit) {
  auto [first, last] = state().names.equal_range(address);
  for (auto name = first; name != last; ++name) {
    for (LoadedUnit &loaded : state().units) {
      if (*loaded.module != name->second.module)
        continue;
      decodeOnce(loaded);
      if (visit(loaded, name->second.symbol))
        return;
    }
  }
}

} // namespace

void addUnit(const abi::Unit &unit, void ***module, const abi::CpuKernel *checkedKernels,
             const bool *runsUnannotated) {
  std::scoped_lock lock(state().mutex);
  auto number = static_cast<uint32_t>(state().units.size());
  state().units.push_back({unit, module, checkedKernels, runsUnannotated});
  if (!state().isSealed)
    state().units.back().number = number;
  if (runsUnannotated != nullptr)
    hasAutomaticUnit = true;
  writeStatisticsAtExit();
}

void addFunction(void **module, const void *function, const char *symbol) {
  std::scoped_lock lock(state().mutex);
  state().names.emplace(function, DeviceName{module, symbol});
}

void addVariable(void **module, const void *variable, const char *symbol) {
  std::scoped_lock lock(state().mutex);
  state().names.emplace(variable, DeviceName{module, symbol});
  state().variables[{module, symbol}] = variable;
}

void addManagedVariable(void **module, void **slot, const char *symbol) {
  std::scoped_lock lock(state().mutex);
  state().managedSlots[{module, symbol}] = slot;
}

std::vector<std::span<std::byte>> bindManagedVariables(void **module) {
  std::scoped_lock lock(state().mutex);
  std::vector<std::span<std::byte>> bound;
  for (LoadedUnit &loaded : state().units) {
    if (*loaded.module != module)
      continue;
    decodeOnce(loaded);
    for (size_t index = 0; index < loaded.variables.size(); ++index) {
      KernelVariable &variable = loaded.variables[index];
      auto managed = state().managedSlots.find({module, loaded.table->variables[index].symbol});
      if (managed == state().managedSlots.end() || variable.storage.empty() || variable.symbol)
        continue;
      variable.symbol = *managed->second = variable.storage.data();
      state().names.emplace(variable.symbol, managed->first);
      state().variables[managed->first] = variable.symbol;
      bound.push_back(variable.storage);
    }
  }
  return bound;
}

bool isKernel(const void *function) {
  std::scoped_lock lock(state().mutex);
  auto name = state().names.find(function);
  return name != state().names.end() && !state().variables.contains(name->second);
}

const Kernel *findKernel(const void *function) {
  std::scoped_lock lock(state().mutex);
  if (auto known = state().kernels.find(function); known != state().kernels.end())
    return &known->second;
  const Kernel *found = nullptr;
  searchUnits(function, [&](const LoadedUnit &loaded, std::string_view symbol) {
    const std::vector<abi::KernelTable> &tables = loaded.table->kernels;
    for (size_t index = 0; index < tables.size() && !found; ++index)
      if (tables[index].symbol == symbol)
        found = &(state().kernels[function] = {
                      &tables[index],
                      function,
                      loaded.unit.cpuKernels[index],
                      loaded.variables,
                      loaded.checkedKernels ? loaded.checkedKernels[index] : nullptr,
                      loaded.runsUnannotated && loaded.runsUnannotated[index],
                      {loaded.number, static_cast<uint32_t>(index)}});
    return found != nullptr;
  });
  return found;
}

std::string sealUnits() {
  std::scoped_lock lock(state().mutex);
  state().isSealed = true;
  std::string tables;
  for (const LoadedUnit &loaded : state().units)
    tables.append(loaded.unit.table, loaded.unit.tableSize);
  return tables;
}

const Kernel *kernelNumbered(KernelNumber number) {
  std::scoped_lock lock(state().mutex);
  auto [known, isNew] = state().numbered.try_emplace({number.unit, number.kernel});
  if (!isNew)
    return &known->second;
  // Not by its address, which for a template may lead to another unit, with other variables.
  LoadedUnit &loaded = *std::next(state().units.begin(), number.unit);
  decodeOnce(loaded);
  const abi::KernelTable &table = loaded.table->kernels[number.kernel];
  auto name = std::ranges::find(state().names, DeviceName{*loaded.module, table.symbol},
                                [](const auto &entry) { return entry.second; });
  known->second = {.table = &table,
                   .function = name->first,
                   .onCpu = loaded.unit.cpuKernels[number.kernel],
                   .variables = loaded.variables,
                   .number = number};
  return &known->second;
}

const Kernel *findUnannotatedKernel(const void *function) {
  const Kernel *kernel = hasAutomaticUnit ? findKernel(function) : nullptr;
  return kernel && kernel->runsUnannotated ? kernel : nullptr;
}

std::span<std::byte> variableStorage(const void *variable) {
  std::scoped_lock lock(state().mutex);
  std::span<std::byte> storage;
  searchUnits(variable, [&](const LoadedUnit &loaded, std::string_view) {
    for (const KernelVariable &candidate : loaded.variables)
      if (candidate.symbol == variable)
        storage = candidate.storage;
    return !storage.empty();
  });
  return storage;
}

void resetVariables() {
  std::scoped_lock lock(state().mutex);
  for (const LoadedUnit &loaded : state().units)
    std::ranges::for_each(loaded.initialValues, &InitialValue::restore);
}

bool isConfinedToGpu(const Kernel &kernel, uint32_t variable) {
  if (kernel.variables[variable].symbol)
    return false;
  std::scoped_lock lock(state().mutex);
  const LoadedUnit &loaded = *std::ranges::find_if(state().units, [&](const LoadedUnit &unit) {
    return unit.variables.data() == kernel.variables.data();
  });
  auto writesIt = [&](const abi::KernelTable &table) {
    return std::ranges::count(table.writtenVariables, variable) > 0;
  };
  DeviceName name = {*loaded.module, loaded.table->variables[variable].symbol};
  return state().managedSlots.contains(name) ||
         std::ranges::any_of(loaded.table->kernels, writesIt);
}

} // namespace memcuda::registry

void memcuda_v1_register_unit(const memcuda::abi::Unit *unit, void ***module) {
  memcuda::registry::addUnit(*unit, module);
}

void memcuda_v1_register_checked_unit(const memcuda::abi::CheckedUnit *unit, void ***module) {
  memcuda::registry::addUnit(unit->unit, module, unit->checkedKernels);
}

void memcuda_v1_register_automatic_unit(const memcuda::abi::AutomaticUnit *unit, void ***module) {
  memcuda::registry::addUnit(unit->checked.unit, module, unit->checked.checkedKernels,
                             unit->runsUnannotated);
}
