#include "runtime/check/DirectiveCheck.h"

#include "runtime/check/Findings.h"
#include "runtime/launch/Machine.h"
#include "runtime/residency/Residency.h"
#include "runtime/residency/ThisThread.h"

namespace memcuda::check {
namespace {

using abi::Role;

std::string directiveText(const abi::Site &site) {
  return placeText(site) + ": '" + site.kernel + "'";
}

/// What is being captured has not run, and nothing may wait for it.
bool isCapturing() { return residency::thisThread.captures > 0; }

/// Lets the GPU see what plain memory would hold. Returns the bytes that lacked an update.
ByteSet announceHostWrites(const KeptData &data, const ByteSet &bytes) {
  ByteSet changed = data.changedByHost(bytes);
  residency::hostWrote(changed);
  return changed;
}

void noteCopyBack(KeptData &data, const std::string &culprit, const ByteSet &copied,
                  const ByteSet &changed) {
  ByteSet due = data.dueHome(copied);
  data.reportMissingUpdateDevice(culprit, "its copy back overwrites", due & changed);
  data.settle(copied);
  data.shareWithGpu((data.onGpu(copied) - changed) | due);
}

/// Whether a transfer into kept bytes would leave the host's copy of them behind.
bool leavesHostBehind(const KeptData &data, const Transfer &transfer) {
  if (!transfer.hostSide.empty())
    return false;
  // A small fill, or one of data that has not left the host, is done on both sides.
  if (transfer.read.empty())
    return transfer.written.bytes() > pageBytes && !data.onGpu(transfer.written).empty();
  MemoryKind source = classify(transfer.read.hull().begin).kind;
  return source == MemoryKind::Device || source == MemoryKind::Managed ||
         !data.dueHome(transfer.read).empty() ||
         (transfer.hostSource.empty() && data.onGpu(transfer.read) == transfer.read);
}

} // namespace

DirectiveCheck::DirectiveCheck(KeptData &data, const abi::RangeList &list,
                               const std::function<void()> &work)
    : data(data), list(list), work(work), culprit(directiveText(list.site)) {
  for (const abi::RangeList::Named &section : list.ranges)
    bytes |= section.bytes;
  data.reportVanished(bytes, placeText(list.site));
}

void DirectiveCheck::keep(const abi::RangeList *region) {
  work();
  // Where the two overlap, `keep` counts.
  for (Role role : {Role::Keep, Role::Scratch})
    for (const abi::RangeList::Named &section : list.ranges)
      if (section.role == role)
        data.add(list.site, section, residency::keptAmong(section.bytes), region);
}

void DirectiveCheck::release(const ByteSet &wanted, abi::Afterwards afterwards) {
  ByteSet changed = announceHostWrites(data, data.dueHome(bytes));
  try {
    work();
  } catch (...) {
    data.forget(bytes - residency::keptAmong(bytes));
    throw;
  }
  ByteSet ended = bytes - residency::keptAmong(bytes);
  ByteSet copied = afterwards == abi::Afterwards::Unread ? wanted & ended : wanted;
  noteCopyBack(data, culprit, data.dueHome(copied), changed);
  data.forget(ended);
}

void DirectiveCheck::leaveRegion() {
  release(list.bytesWith(Role::Keep), list.afterwards);
  data.endRegion(list);
}

void DirectiveCheck::unmap() {
  release(list.bytesWith(Role::CopyBack), abi::Afterwards::HostMayRead);
  data.endMap(bytes);
}

void DirectiveCheck::update() {
  ByteSet sent = list.bytesWith(Role::Device);
  ByteSet fetched = list.bytesWith(Role::Host) - sent;
  ByteSet changed = announceHostWrites(data, fetched);
  work();
  noteCopyBack(data, culprit, fetched, changed);
  data.reportMissingUpdateHost(data.surelyStale(sent), list.site.line, [&] {
    return "'update device' at " + placeText(list.site) + " replaces with the host's old values";
  });
  data.settle(sent);
  data.shareWithGpu(sent);
}

void DirectiveCheck::beginUse() {
  ByteSet changed = announceHostWrites(data, bytes);
  work();
  data.reportMissingUpdateDevice(culprit, "it hands out", changed);
  data.shareWithGpu(bytes);
}

void DirectiveCheck::endUse() {
  work();
  if (isCapturing())
    return;
  ByteSet written = list.bytesWith(Role::Written) & data.all();
  residency::bringHome(written);
  data.shareWithGpu(written);
  data.gpuWrote(culprit, written);
}

void checkTransfer(KeptData &data, const Transfer &transfer, const std::function<void()> &work) {
  if (isCapturing())
    return work();
  std::string culprit = transfer.site ? directiveText(*transfer.site) : "cudaMemcpy or cudaMemset";
  ByteSet written = transfer.written & data.all();
  ByteSet changed = announceHostWrites(data, transfer.read);

  // A copy from an array to itself is how a half-ported program spells `update`.
  if (transfer.read == transfer.written) {
    work();
    if (!transfer.hostSide.empty()) {
      noteCopyBack(data, culprit, written, changed);
    } else if (!transfer.hostSource.empty()) {
      data.settle(written);
      data.shareWithGpu(written);
    }
    return;
  }

  // Unless the GPU's copy is newer or the bytes stay there, the host's copy is the source.
  bool endsOnGpu = leavesHostBehind(data, transfer);
  if (!data.dueHome(transfer.read).empty() || (endsOnGpu && !written.empty()))
    data.reportMissingUpdateDevice(culprit, "it reads", changed);
  work();
  residency::bringHome(written);
  data.settle(written);
  data.shareWithGpu(endsOnGpu || transfer.read.empty() ? written : data.onGpu(written));
  if (endsOnGpu)
    data.gpuWrote(culprit, written);
}

} // namespace memcuda::check
