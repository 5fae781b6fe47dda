#include "runtime/launch/OnCpu.h"

#include "runtime/devices/CudaGpu.h"
#include "runtime/launch/Machine.h"
#include "runtime/launch/Passes.h"
#include "runtime/residency/Residency.h"

namespace memcuda {
namespace {

/// As far as it matters to kept data.
Touched touchedInPlace(const abi::KernelTable &table, const Analysis &analysis,
                       const BlockSet &blocks) {
  if (!residency::holdsAnything())
    return {};
  std::vector<Touched> parts;
  if (analysis.footprints)
    parts.push_back(unionOf(analysis.footprints->of(blocks, Sharing::SeparateCopies)));
  if (analysis.obstacles.followsHostPointers)
    parts.push_back(analysis.arguments.sectionsTouched());
  if (analysis.obstacles.toCopying.empty())
    return unionOf(parts);

  auto writesAnywhere = [&](const abi::Access &access) {
    if (access.kind == abi::AccessKind::Read)
      return false;
    return access.pointer == abi::none || access.indirect ||
           table.pointers[access.pointer].escapes ||
           analysis.footprints->whole()[access.pointer].unbounded;
  };
  bool anyWrite = std::ranges::any_of(table.accesses, writesAnywhere);
  parts.push_back({allMemory, {}, anyWrite ? allMemory : ByteRange{}});
  return unionOf(parts);
}

} // namespace

void runBlocksOnCpu(const KernelCall &call, const Analysis &analysis, const BlockSet &blocks,
                    ProgramStream stream, bool mayPad) {
  const abi::KernelTable &table = *call.kernel->table;
  Machine &machine = Machine::get();
  // With a real GPU the variables live there, and CPU kernels share one copy of them.
  static std::mutex &variableCopies = *new std::mutex;
  std::unique_lock lock(variableCopies, std::defer_lock);
  bool copyVariables = gpuMode() == GpuMode::Cuda && !table.usedVariables.empty();
  auto forEachVariable = [&](const std::vector<uint32_t> &indices, auto copy) {
    for (uint32_t index : indices)
      if (const KernelVariable &variable = call.kernel->variables[index];
          copyVariables && variable.symbol)
        copy(variable);
  };
  if (copyVariables)
    lock.lock();
  forEachVariable(table.usedVariables, [&](const KernelVariable &variable) {
    readVariable(variable.symbol, 0, variable.storage, stream);
  });

  Touched touched = touchedInPlace(table, analysis, blocks);
  residency::HostWork work(touched.needed(), touched.written());
  BlockSet inPlace = blocks;
  if (mayPad && analysis.footprints && analysis.hasStrays() &&
      !analysis.obstacles.needsOwnAddresses()) {
    // A read past the array would fault here, though not on a GPU.
    Counters ignored;
    inPlace = runPasses(machine.executor, machine.cpuWithCopies(), call, *analysis.footprints,
                        analysis.traits(), blocks, {.chunkBytes = 1 * MiB}, ignored)
                  .left;
  }
  Plan plan;
  addCpuSteps(plan, inPlace, call.shape, machine.executor.threads());
  machine.executor.execute(PlanRun(std::move(plan), call, nullptr), nullptr);
  work.finish();

  forEachVariable(table.writtenVariables, [&](const KernelVariable &variable) {
    writeVariable(variable.symbol, variable.storage, stream);
  });
}

} // namespace memcuda
