#include "runtime/launch/LaunchLoad.h"

#include "runtime/launch/Machine.h"

namespace memcuda {

Traffic trafficOf(const Analysis &analysis) {
  if (!analysis.footprints)
    return {};
  const Touched &all = analysis.footprints->touched();
  Traffic traffic = {all.needed().bytes(), all.sure.bytes() + all.unsure.bytes()};
  traffic.staged = traffic.bytes();
  const Footprint &pointers = analysis.footprints->whole();
  for (size_t index = 0; index < pointers.size(); ++index)
    if (analysis.arguments.regions[index].kind == MemoryKind::Pinned)
      traffic.staged -=
          std::min(traffic.staged, pointers[index].read.bytes() + pointers[index].sure.bytes());
  return traffic;
}

Load loadOf(const KernelCall &call, const Traffic &traffic) {
  // Of the blocks of a launch with a filter, on the generous side too.
  constexpr double survivingShare = 0.05;
  double moving = call.filter ? survivingShare : 1;
  return {.blocks = static_cast<double>(call.blocks().count()),
          .threads = Machine::get().executor.threads(),
          .linkTime = moving * static_cast<double>(std::max(traffic.up, traffic.down)) / linkRate,
          .stagingTime = moving * static_cast<double>(traffic.staged) / coreCopyRate};
}

} // namespace memcuda
