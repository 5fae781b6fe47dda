#include "runtime/check/Check.h"

#include "runtime/check/DirectiveCheck.h"
#include "runtime/check/HostEvents.h"
#include "runtime/check/LaunchCheck.h"
#include "runtime/filter/Filter.h"
#include "runtime/support/Settings.h"
#include "runtime/tasks/Tasks.h"

#include <cerrno>
#include <cstring>
#include <mutex>
#include <pthread.h>
#include <utility>

namespace memcuda::check {

std::atomic<bool> isRunning = false;

namespace {

struct Checker {
  /// Work on kept data takes turns, so that one thread's launch does not look like host writes.
  std::recursive_mutex mutex;
  KeptData keptData;
  /// How many RuntimeAccess objects there are. The watch runs while there are none.
  int accesses = 0;
  std::thread::id lastThread;
};
Checker *checker = nullptr;
constinit thread_local int ownAccesses = 0;

/// `exit` copies kept data back, before the program's handlers and destructors use or free it.
void endAllKeeping() {
  RuntimeAccess access;
  std::scoped_lock lock(checker->mutex);
  checker->keptData.reportVanished({}, "the program's exit");
  checker->keptData.forget(allMemory);
}

void start() {
  static std::once_flag once;
  std::call_once(once, [] {
    checker = new Checker;
    heap::start();
    // Only this thread lives on in a child, under another identity, so its lock is a new one.
    pthread_atfork([] { checker->mutex.lock(); }, [] { checker->mutex.unlock(); },
                   [] { std::construct_at(&checker->mutex); });
  });
}

/// Arrays are allocated long before the first directive. This does not read the settings, since
/// `main` may still change them.
[[gnu::constructor(101)]] void startEarly() {
  const char *value = std::getenv("MEMCUDA_CHECK");
  if (!value || std::strcmp(value, "1") != 0)
    return;
  start();
  watch::prepareThread();
  // A thread's own destructors are the first thing that its `exit` runs.
  struct MainThread {
    ~MainThread() { endAllKeeping(); }
  };
  thread_local MainThread mainThread;
}

void readFaulted(Address byte, Address instruction) {
  RuntimeAccess access;
  std::scoped_lock lock(checker->mutex);
  ByteRange read = {byte, byte + 1};
  // If the host has overwritten this byte unseen, it has probably done so with its neighbours.
  if (checker->keptData.stale(read).empty())
    hostOverwrites(watch::pagesAround(read));
  else
    hostReads(read, instruction);
}

/// The host is free to use what a footprint only may cover.
void watchTask(const abi::RangeList &region, const Launch &launch) {
  KeptData &data = checker->keptData;
  const Footprint &whole = launch.footprints->whole();
  for (size_t index = 0; index < whole.size(); ++index) {
    const PointerFootprint &pointer = whole[index];
    ByteSet bytes =
        pointer.isLoose || launch.call.filter ? pointer.sure : pointer.read | pointer.written();
    data.add(region.site,
             {abi::Role::Keep, launch.call.kernel->table->pointers[index].name.c_str(),
              launch.arguments.pointers[index].value},
             bytes - data.all(), &region);
  }
}

} // namespace

RuntimeAccess::RuntimeAccess() { open(); }

RuntimeAccess::RuntimeAccess(const abi::Clauses &clauses, const KernelCall &call) {
  if (call.filter)
    call.filter->survivors();
  if (isRunning && watch::hinders(allMemory))
    for (const abi::Clauses::NamedSection &section : clauses.sections)
      if (section.evaluate)
        BlockBox{{0, 0, 0}, call.shape.grid}.forEachBlock(
            [&](Dim3 block) { section.evaluate(section.closure, blockOf(call.shape, block)); });
  open();
}

void RuntimeAccess::open() {
  if (!isRunning && !settings().check)
    return;
  int error = errno;
  bypass.emplace();
  start();
  std::scoped_lock lock(checker->mutex);
  if (checker->accesses++ == 0) {
    watch::Outcome outcome = watch::end();
    checker->keptData.stopWatching(outcome.lost);
    checker->keptData.doubt(outcome.doubtful);
  }
  watch::prepareThread();
  ++ownAccesses;
  // The previous thread goes on with host code, unwatched.
  if (std::exchange(checker->lastThread, std::this_thread::get_id()) != std::this_thread::get_id())
    checker->keptData.doubt(allMemory);
  errno = error;
}

RuntimeAccess::~RuntimeAccess() {
  if (!bypass)
    return;
  int error = errno;
  std::scoped_lock lock(checker->mutex);
  if (--ownAccesses == 0 && checker->accesses > 1)
    checker->keptData.doubt(allMemory);
  if (--checker->accesses == 0) {
    watch::Request request = checker->keptData.watchRequest();
    request.onRead = readFaulted;
    watch::begin(std::move(request));
  }
  errno = error;
}

void released(const void *block, size_t bytes) noexcept {
  if (isRunning)
    heap::released(block, bytes, addressOf(__builtin_return_address(0)));
}

void keptMemoryEnds(ByteRange bytes, const char *how, Address caller) {
  RuntimeAccess access;
  std::scoped_lock lock(checker->mutex);
  checker->keptData.reportFreed(bytes, std::string("is ") + how + " " + hostCodeText(caller));
}

void hostReads(ByteRange bytes, Address caller) {
  std::scoped_lock lock(checker->mutex);
  KeptData &data = checker->keptData;
  data.reportMissingUpdateHost(data.stale(bytes), caller,
                               [&] { return "the host reads " + hostCodeText(caller); });
  data.stopWatching(bytes);
}

void hostOverwrites(ByteRange bytes) {
  std::scoped_lock lock(checker->mutex);
  checker->keptData.stopWatching(bytes);
}

void directive(Directive which, const abi::RangeList &list, const std::function<void()> &work) {
  RuntimeAccess access;
  std::scoped_lock lock(checker->mutex);
  [[maybe_unused]] static const int forOtherThreads = std::atexit(endAllKeeping);
  DirectiveCheck check(checker->keptData, list, work);
  switch (which) {
  case Directive::EnterRegion:
    return check.keep(&list);
  case Directive::Map:
    return check.keep(nullptr);
  case Directive::LeaveRegion:
    return check.leaveRegion();
  case Directive::Unmap:
    return check.unmap();
  case Directive::Update:
    return check.update();
  case Directive::BeginUse:
    return check.beginUse();
  case Directive::EndUse:
    return check.endUse();
  }
}

void transfer(const Transfer &transfer, const std::function<void()> &work) {
  RuntimeAccess access;
  std::unique_lock lock(checker->mutex);
  if (checker->keptData.all().intersects(transfer.read | transfer.written))
    return checkTransfer(checker->keptData, transfer, work);
  lock.unlock();
  work();
}

void launch(const Launch &launch) {
  RuntimeAccess access;
  std::unique_lock lock(checker->mutex);
  if (tasks::isCollecting() && launch.footprints)
    watchTask(*tasks::identityOfRegion(), launch);
  LaunchCheck check(checker->keptData, launch);
  // Launches of different threads may wait for each other.
  if (!check.reachesKeptData())
    lock.unlock();
  check.run();
}

void endTasks(const abi::RangeList &region, const ByteSet &bytes) {
  RuntimeAccess access;
  std::scoped_lock lock(checker->mutex);
  KeptData &data = checker->keptData;
  ByteSet ended = data.keptBy(region) & bytes;
  data.reportVanished(ended, "the end of its tasks");
  data.reportChangedUnderTasks(region.site, data.changedByHost(ended));
  data.forget(ended);
}

} // namespace memcuda::check
