#include "runtime/spread/Parts.h"

#include "runtime/spread/Shares.h"

#include <utility>

namespace memcuda::spread {
namespace {

void giveOwnMemory(Part &part, const WholeLaunch &launch) {
  // The host clears each copy and folds it in.
  constexpr int64_t mostSumBytes = 1 * MiB;
  std::vector<std::pair<uint32_t, ByteRange>> spans;
  if (const Reductions &sums = launch.what.reductions;
      sums.bytes() > 0 && sums.bytes() <= mostSumBytes) {
    part.call = part.sums.emplace(sums.makeCopy(part.call)).call;
    spans = sums.spansIn(*part.sums);
  }
  for (const Flag &flag : launch.what.flags)
    spans.emplace_back(flag.pointer, part.flags.emplace_back(flag, part.call).range());

  part.ownMemory.reserve(spans.size());
  for (auto [pointer, span] : spans) {
    part.ownMemory.push_back({bytesAt(span.begin), static_cast<abi::Size>(span.size())});
    part.clauses.allocations.push_back({launch.call.kernel->table->pointers[pointer].parameter,
                                        abi::Clauses::Source::Owner,
                                        abi::ownerOf(std::as_const(part.ownMemory.back()))});
  }
}

/// No part touches what another may write.
bool areIndependent(std::span<const Part> parts) {
  ByteSet touched;
  ByteSet written;
  for (const Part &part : parts) {
    if (part.what->written.intersects(touched) || part.what->touched.intersects(written))
      return false;
    touched |= part.what->touched;
    written |= part.what->written;
  }
  return true;
}

} // namespace

std::vector<Part> cutIntoParts(const WholeLaunch &launch, std::span<const Target> targets,
                               std::span<const double> shares) {
  std::vector<BlockBox> boxes = cutGrid(launch.call.shape.grid, launch.what.slowestAxis, shares);
  std::vector<Part> parts;
  parts.reserve(boxes.size());
  for (size_t index = 0; index < boxes.size(); ++index) {
    if (boxes[index].count() == 0)
      continue;
    Part &part = parts.emplace_back(Part{targets[index], launch.clauses, launch.call});
    part.call.part = boxes[index];
    part.call.tunedFor = nullptr;
    if (!part.target.isHome())
      giveOwnMemory(part, launch);
    part.what = tasks::describe(part.clauses, part.call, launch.site);
    if (!(part.target.rank == 0 ? part.what->mayTravel : part.what->mayLeaveRank))
      return {};
  }
  return areIndependent(parts) ? std::move(parts) : std::vector<Part>();
}

} // namespace memcuda::spread
