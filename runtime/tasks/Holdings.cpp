#include "runtime/tasks/Holdings.h"

namespace memcuda::tasks {

using namespace residency;

namespace {

ByteSet adoptedBy(const Residence &residence, const abi::StayState &stay, const ByteSet &bytes) {
  return residence.ledger.claims().select(
      bytes, [&](const Claim &claim) { return claim.adopter == &stay; });
}

void assign(Residence &residence, const ByteSet &bytes, const abi::StayState &stay) {
  if (!bytes.empty())
    residence.ledger.changeClaims(bytes, [&](Claim &claim) { claim.adopter = &stay; });
}

} // namespace

ByteSet Holdings::among(const Residence &residence, const ByteSet &bytes) const {
  return adoptedBy(residence, stay, bytes);
}

void Holdings::takeOver(abi::StayState &outer, const Description &what) {
  if (!outer.adopted.intersects(what.touched))
    return;
  // The host announces its accesses only to that Stay, and may yet make some to these.
  giveBack(outer, what.loose);
  Locked residence;
  assign(*residence, adoptedBy(*residence, outer, what.touched), stay);
  outer.adopted -= what.touched;
}

void Holdings::handOver(abi::StayState &outer) {
  if (!Residence::isActive())
    return;
  Locked residence;
  ByteSet bytes = adoptable(outer, expiry.select(among(*residence, allMemory), std::logical_not()));
  assign(*residence, bytes, outer);
  outer.adopted |= bytes;
  outer.forgetAnnouncements();
}

void Holdings::trust(const ByteSet &bytes) {
  if (!expiry.isAllDefault())
    expiry.update(bytes, [](TaskId &first) { first = noTask; });
}

void Holdings::dropOutdated(Residence &residence, const Task &task, const ByteSet &needed) {
  if (expiry.isAllDefault())
    return;
  ByteSet outdated =
      expiry.select(needed, [&](TaskId first) { return first != noTask && first <= task.id; });
  if (outdated.empty())
    return;
  residence.disown(among(residence, outdated));
  trust(outdated);
}

void Holdings::claim(Residence &residence, const Task &task, const ByteSet &needed) {
  dropOutdated(residence, task, needed);
  ByteSet wanted = residence.ledger.claims().select(task.what->touched, [&](const Claim &claim) {
    return claim.adopter ? claim.adopter != &stay : !claim.isKept();
  });
  if (wanted.empty())
    return;
  residence.disown(wanted);
  assign(residence, wanted - residence.kept(wanted), stay);
}

void Holdings::noteUpload(const Residence &residence, const ByteSet &loose, TaskId uncollected) {
  if (!loose.empty() && flow == Flow::Graph)
    expiry.update(among(residence, loose), [&](TaskId &first) { first = uncollected; });
}

void Holdings::noteKernel(const Description &what) {
  if (!expiry.isAllDefault())
    trust(what.touched - what.loose);
}

void Holdings::discard(const ByteSet &bytes) {
  if (bytes.empty() || !Residence::isActive())
    return;
  Locked residence;
  residence->ledger.recordHostWrite(among(*residence, bytes));
}

void Holdings::release(const ByteSet &bytes) {
  trust(bytes);
  if (!Residence::isActive())
    return;
  stay.adopted = among(*Locked(), bytes);
  giveBack(stay, bytes);
}

} // namespace memcuda::tasks
