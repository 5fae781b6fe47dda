#include "runtime/launch/LaunchCache.h"

#include "runtime/launch/Arguments.h"
#include "runtime/residency/ThisThread.h"

#include <cstring>

namespace memcuda {

LaunchKey::LaunchKey(const abi::Clauses &clauses, const KernelCall &call, const SiteRecord &site,
                     const Station *station) {
  bytes.reserve(256);
  add(addressOf(&site), addressOf(call.kernel), addressOf(station),
      addressOf(residency::thisThread.stay), call.shape.grid, call.blocks(), call.shape.block,
      call.shape.sharedBytes, clauses.placement);

  // Arguments that no address depends on, such as the time step, may differ from call to call.
  const abi::KernelTable &table = *call.kernel->table;
  const char *arguments = reinterpret_cast<const char *>(call.arguments.data());
  for (const abi::Node &node : table.nodes)
    if (node.op == abi::Op::Argument)
      bytes.append(arguments + node.value, ceilDivide(int{node.width}, 8));
  for (const abi::Pointer &pointer : table.pointers) {
    Address value = 0;
    std::memcpy(&value, arguments + pointer.offset, sizeof value);
    add(value);
    forEachCandidate(clauses, pointer.parameter, value, [&](abi::Extent extent) {
      auto offset = static_cast<abi::Size>(value - addressOf(extent.begin));
      if (offset <= extent.bytes)
        add(offset, extent.bytes);
    });
    bytes += '.';
  }
  for (const abi::Clauses::NamedSection &named : clauses.sections) {
    // A launch with per-block sections is only remembered if it could do without them.
    const abi::Section &section = named.section;
    add(named.intent, addressOf(section.pointer), section.first, section.count,
        section.elementSize);
  }
}

} // namespace memcuda
