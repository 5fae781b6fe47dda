#include "runtime/launch/OnCpu.h"

#include "runtime/launch/BorrowedVariables.h"
#include "runtime/launch/Machine.h"
#include "runtime/launch/Passes.h"
#include "runtime/residency/Residency.h"
#include "runtime/support/Failure.h"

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

/// A read past the array would fault in place, though not on a GPU.
BlockSet CpuRoute::runPadded(const BlockSet &blocks) {
  Machine &machine = Machine::get();
  Counters onCopies;
  BlockSet left;
  std::exception_ptr failure = failureOf([&] {
    left = runPasses(machine.executor, machine.cpuWithCopies(), call, *analysis.footprints,
                     analysis.traits(), blocks, {.chunkBytes = 1 * MiB}, onCopies)
               .left;
  });
  counters.blocksOnCpu += onCopies.blocksOnGpu;
  counters.blocksFiltered += onCopies.blocksFiltered;
  if (failure)
    std::rethrow_exception(failure);
  return left;
}

void CpuRoute::runChecked(const KernelCall &checked) {
  constexpr double slowBlock = 100e-6;
  run(checked, {.blocks = {{{0, 0, 0}, call.shape.grid}}, .guess = {slowBlock}});
}

CpuRoute::Outcome CpuRoute::run(const KernelCall &code, Request request) {
  BorrowedVariables variables(*call.kernel, stream);
  Touched touched = touchedInPlace(*call.kernel->table, analysis, request.blocks);
  residency::HostWork work(touched.needed(), touched.written());

  // The check must see the program's own addresses.
  bool mayMove = &code == &call && analysis.footprints && !analysis.obstacles.needsOwnAddresses();
  if (mayMove && analysis.hasStrays())
    request.blocks = runPadded(request.blocks);
  Reductions reductions;
  if (mayMove && std::ranges::any_of(analysis.footprints->whole(), &PointerFootprint::hasAtomics))
    reductions = Reductions(*analysis.footprints);
  // One thread clears a copy and folds it in, which would take longer than a split can save.
  if (reductions.bytes() > 16 * MiB)
    reductions = {};
  std::optional<Company> company;
  if (request.onGpu) {
    company.emplace(*analysis.footprints, reductions.pointers());
    company->order = request.order;
  }

  CpuTeam team(Machine::get().executor,
               {code, std::move(request.blocks), request.order, request.guess,
                std::move(reductions), company.has_value()});
  if (request.share)
    team.fixShare(*request.share);
  BlockSet left;
  std::exception_ptr failure = failureOf([&] {
    if (company)
      request.onGpu(team, *company);
    left = team.finish(std::move(request.yields));
  });
  team.count(counters);
  if (failure)
    std::rethrow_exception(failure);
  work.finish();
  variables.giveBack();
  return {std::move(left), team.dealer().meanCpuBlock(), team.dealer().meanGpuBlock()};
}

} // namespace memcuda
