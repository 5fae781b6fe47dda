#include "runtime/tasks/RankSide.h"

#include "runtime/memory/RangeLock.h"

namespace memcuda::tasks {

using cluster::RankStore;
using residency::Locked;

Start RankSide::start(Task &task, const Station *home) {
  const Description &what = *task.what;
  if (!ranks.hasRoom(task.rank))
    return Start::NotYet;
  RangeLock exclusive(what.effects.unsure, std::try_to_lock);
  if (!exclusive.isHeld())
    return Start::NotYet;
  Locked residence;
  RankStore &store = RankStore::of(*residence);
  if (store.isSending(what.written) || store.isReceiving(what.written))
    return Start::NotYet;
  if (!store.house(task.rank, what))
    return Start::DoesNotFit;

  holdings.claim(*residence, task, what.effects.needed);
  ByteSet loose = what.loose - store.heldBy(task.rank, what.loose);
  RankStore::Receipt receipt =
      store.launch({task.rank, what, task.call, *task.site, task.times, task.assignment}, home);
  holdings.noteUpload(*residence, loose, graph.next());
  holdings.noteKernel(what);
  hasBeenUsed = true;
  unfinished.push_back(receipt.number);
  sending.emplace_back(&task, std::move(receipt.sent));
  return Start::Done;
}

bool RankSide::poll(const Ending &ending) {
  if (isIdle())
    return false;
  bool any = false;
  {
    Locked residence;
    RankStore &store = RankStore::of(*residence);
    any = store.poll();
    if (!store.isReceiving(fetched))
      fetched = {};
  }
  for (; !unfinished.empty() && ranks.isOver(unfinished.front()); any = true)
    unfinished.pop_front();
  size_t ended = sending.remove_if([&](const auto &entry) {
    const auto &[task, sent] = entry;
    if (sent.valid() && sent.wait_for(std::chrono::seconds(0)) != std::future_status::ready)
      return false;
    ending(*task, nullptr);
    return true;
  });
  return any || ended > 0;
}

void RankSide::fetch(const ByteSet &bytes) {
  Locked residence;
  if (!RankStore::of(*residence).startDownload(bytes))
    return;
  // Only whether any of it is still under way matters.
  constexpr size_t manyRanges = 64;
  fetched =
      fetched.rangeCount() < manyRanges ? fetched | bytes : hull(fetched.hull(), bytes.hull());
}

bool RankSide::moves(const ByteSet &bytes) const {
  if (isIdle())
    return false;
  Locked residence;
  const RankStore &store = RankStore::of(*residence);
  return store.isSending(bytes) || store.isReceiving(bytes);
}

bool RankSide::hinders(const Description &what) const {
  if (isIdle())
    return false;
  Locked residence;
  const RankStore &store = RankStore::of(*residence);
  return store.isSending(what.written) || store.isReceiving(what.touched);
}

} // namespace memcuda::tasks
