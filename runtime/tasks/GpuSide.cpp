#include "runtime/tasks/GpuSide.h"

#include "runtime/memory/RangeLock.h"
#include "runtime/support/Failure.h"

#include <utility>

namespace memcuda::tasks {

using namespace residency;

namespace {

/// After this many tries its data keeps being evicted, or failing, and it fetches that itself.
constexpr unsigned mostDeliveries = 3;

KernelCall onDevice(KernelCall call, const Description &what, const Residents &homes) {
  for (const Description::Pointer &pointer : what.pointers)
    call.movePointer(pointer.offset, homes.homeOf(pointer.array)->distance);
  return call;
}

} // namespace

GpuSide::GpuSide(const std::shared_ptr<Station> &station, const Graph &graph, Holdings &holdings)
    : store(Locked()->storeOf(station)), lanes(*station), transfers(store), graph(graph),
      holdings(holdings), faultsSeen(store.gpu.faults()) {
  Locked residence;
  store.work.sideWork.push_back(this);
}

GpuSide::~GpuSide() {
  Locked residence;
  std::erase(store.work.sideWork, static_cast<SideWork *>(this));
}

void GpuSide::await(const Accesses &accesses) {
  transfers.await(accesses);
  lanes.await(accesses);
}

bool GpuSide::hasFaulted() {
  uint64_t faults = store.gpu.faults();
  return std::exchange(faultsSeen, faults) != faults;
}

ByteSet GpuSide::owned() const {
  Locked residence;
  return store.owned(allMemory);
}

std::optional<std::vector<Home>> GpuSide::house(const Description &what) {
  const ByteSet &unsure = what.effects.unsure;
  std::optional<std::vector<Home>> homes = store.house(what.windows, !unsure.empty());
  if (homes && !unsure.empty() && !store.houseSnapshots(store.lackingSnapshots(unsure)))
    return std::nullopt;
  return homes;
}

Start GpuSide::start(Task &task, const std::vector<Task *> &running) {
  const Description &what = *task.what;
  if (task.lacksData || transfers.hinders(what, Transfers::Up))
    return Start::NotYet;
  std::optional<size_t> lane = lanes.choose(task, running);
  if (!lane)
    return Start::NotYet;
  RangeLock exclusive(what.effects.unsure, std::try_to_lock);
  if (!exclusive.isHeld())
    return Start::NotYet;

  Locked residence;
  if (residence->hasEnded())
    return Start::DoesNotFit;
  const ByteSet &needed = what.effects.needed;
  holdings.claim(*residence, task, needed);
  ByteSet absent = needed - store.present(needed);
  if (!absent.empty() && task.deliveries < mostDeliveries &&
      residence->ledger.copies().select(absent, &Copies::isAway) != absent) {
    task.lacksData = true;
    return Start::NotYet;
  }
  std::optional<std::vector<Home>> homes = house(what);
  if (!homes)
    return Start::DoesNotFit;
  if (!absent.empty())
    residence->takeFromPeers(store, absent, *task.site);
  // Making room for a snapshot may have sent bytes home, and so may a first use of an address zone.
  if (ByteSet missing = needed - store.present(needed); !missing.empty()) {
    residence->bringHome(missing);
    store.upload(missing, *task.site, what.isDoubtful);
    holdings.noteUpload(*residence, missing & what.loose, graph.next());
  }
  launch(task, *lane, running, {std::move(*homes)}, residence->ledger);
  return Start::Done;
}

void GpuSide::launch(Task &task, size_t lane, const std::vector<Task *> &running,
                     const Residents &homes, Ledger &ledger) {
  const Description &what = *task.what;
  Queue &queue = lanes.enter(lane, running);
  store.work.orderBefore(queue, Outstanding::idOf(queue), what.order, this);
  // A library's work in the program's stream is only seen through that stream.
  std::unique_ptr<Queue> program =
      what.isVisible && task.stream != legacyStream() ? store.gpu.queueOf(task.stream) : nullptr;
  if (program)
    queue.waitFor(*program->mark());
  try {
    if (!what.effects.unsure.empty())
      store.snapshot(queue, what.effects.unsure);
    std::vector<KernelCall> calls;
    calls.reserve(task.parts.size());
    for (const Part &part : task.parts)
      calls.push_back(onDevice(part.call, *part.what, homes));
    if (calls.empty())
      calls.push_back(onDevice(task.call, what, homes));
    lanes.launch(lane, task, calls);
  } catch (...) {
    // The snapshot must not outlast its memory.
    failureOf([&] { lanes.finish(lane); });
    throw;
  }
  what.effects.recordWrites(ledger, store.memory, allMemory);
  holdings.noteKernel(what);
  auto count = [peak = static_cast<uint64_t>(station().pool.bytesInUse())](const auto &launch) {
    launch.site->add(
        {.chunks = 1, .blocksOnGpu = launch.call.blocks().count(), .peakGpuBytes = peak});
  };
  if (task.parts.empty())
    count(task);
  std::ranges::for_each(task.parts, count);
  // If the stream cannot be made to wait, the host does.
  if (program && failureOf([&] { program->waitFor(*queue.mark()); }))
    failureOf([&] { lanes.finish(lane); });
}

/// The ledger already counts the writes of kernels that are in a lane.
ByteSet GpuSide::settledInputsOf(const Task &task) const {
  ByteSet bytes = task.what->effects.needed;
  for (TaskId id : task.awaited)
    if (const Task *earlier = graph.find(id);
        earlier && (earlier->state != Task::State::Running || earlier->device != Gpu))
      bytes -= earlier->what->order.writes;
  return bytes;
}

bool GpuSide::sendAhead(std::span<Task *const> queue) {
  auto isDue = [](const Task *task) {
    return task->route == Task::Route::Scheduled && (task->deliveries == 0 || task->lacksData);
  };
  if (std::ranges::none_of(queue, isDue) || !transfers.hasRoom(Transfers::Up))
    return false;

  // Small inputs go together. Too much at once would evict what is needed sooner.
  constexpr int64_t enoughBytes = 2 * MiB;
  int64_t room = std::min(station().pool.limit, store.gpu.memoryBytes()) / 2;
  std::vector<std::pair<Task *, ByteSet>> parts;
  ByteSet bytes;
  ByteSet windows;
  bool hasDealt = false;
  Locked residence;
  for (Task *task : queue) {
    const Description &what = *task->what;
    room -= what.windows.bytes();
    if (bytes.bytes() >= enoughBytes || (room < 0 && hasDealt))
      break;
    // Those before it may be waiting for it, by way of another device.
    if (!isDue(task) || (room < 0 && !task->lacksData))
      continue;
    hasDealt = true;
    task->lacksData = false;
    ++task->deliveries;
    if (residence->hasEnded())
      continue;
    ByteSet settled = settledInputsOf(*task);
    holdings.claim(*residence, *task, settled);
    ByteSet missing = residence->ledger.copies().select(settled - bytes, [&](const Copies &copies) {
      return !copies.isAway() && !copies.isIn(store.memory);
    });
    if (missing.empty())
      continue;
    bytes |= missing;
    windows |= what.windows;
    parts.emplace_back(task, std::move(missing));
  }
  if (parts.empty() || !store.house(windows))
    return hasDealt;

  store.work.waitFor({{}, bytes}, this);
  trace::OnBehalf working(parts.front().first->origin);
  transfers.startUpload(std::move(bytes), std::ranges::any_of(parts, [](const auto &part) {
                          return part.first->what->isDoubtful;
                        }));
  for (const auto &[task, missing] : parts) {
    store.recordSent(missing, *task->site);
    holdings.noteUpload(*residence, missing & task->what->loose, graph.next());
  }
  return true;
}

bool GpuSide::isExposed(const ByteSet &bytes) const {
  Locked residence;
  return residence->hasExposedData && !store.exposed(bytes).empty();
}

void GpuSide::fetch(const ByteSet &wanted) {
  Locked residence;
  if (residence->hasEnded())
    return;
  ByteSet bytes = transfers.notMoving(store.owned(wanted));
  bytes -= store.exposed(bytes);
  if (bytes.empty())
    return;
  store.work.waitFor({bytes, {}}, this);
  transfers.startDownload(std::move(bytes));
}

} // namespace memcuda::tasks
