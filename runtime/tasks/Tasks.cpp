#include "runtime/tasks/Tasks.h"

#include "runtime/check/Check.h"
#include "runtime/residency/Errors.h"
#include "runtime/support/Failure.h"
#include "runtime/support/Process.h"
#include "runtime/tasks/Region.h"

#include <memcuda/tasks.h>

#include <utility>

extern "C" {
/// How many threads are in a region. The entrances of CUDA's functions test it.
[[gnu::visibility("hidden")]] std::atomic<unsigned> memcuda_open_regions = 0;
}

namespace memcuda::tasks {
namespace {

using residency::thisThread;

/// A filter is part of a launch, and a child has none of the threads that would run the tasks.
Region *regionToWaitFor() {
  return thisThread.isInPerBlockCode || isForkedChild() ? nullptr : thisThread.tasks;
}

void printFailureOf(const std::function<void()> &work) noexcept {
  if (std::exception_ptr error = failureOf(work)) {
    std::fprintf(stderr, "memcuda: error: %s\n", textOf(error).c_str());
    failAtExit();
  }
}

void leave(const abi::Site &site) {
  Region *region = thisThread.tasks;
  bool isOutermost = region->depth == 0;
  auto close = [](Region *ended) {
    thisThread.tasks = ended->outer;
    --memcuda_open_regions;
    if (!isForkedChild())
      delete ended;
  };
  std::unique_ptr<Region, decltype(close)> closing(isOutermost ? region : nullptr, close);
  region->depth -= isOutermost ? 0 : 1;
  trace::Statement statement(site);
  if (isForkedChild())
    refuseForkedChild();
  check::RuntimeAccess access;
  region->finish(isOutermost);
}

} // namespace

bool isCollecting() {
  return thisThread.tasks && thisThread.tasks->flow() == Flow::Graph && !thisThread.use &&
         thisThread.captures == 0;
}

Occupation::Occupation(Region *region) : region(region) {
  beforeOtherWork();
  residency::watchThisThreadExit();
  thisThread.tasks = region;
  memcuda_open_regions += region ? 1 : 0;
}

Occupation::Occupation(Aside) { thisThread.tasks = nullptr; }

Occupation::~Occupation() {
  thisThread.tasks = outer;
  memcuda_open_regions -= region ? 1 : 0;
}

void collect(const abi::Clauses &clauses, KernelCall call, SiteRecord &site) {
  thisThread.tasks->collect(clauses, std::move(call), site);
}

void beforeDirective(const abi::RangeList &list) {
  Region *region = regionToWaitFor();
  if (!region)
    return;
  ByteSet bytes;
  ByteSet read;
  for (const abi::RangeList::Named &range : list.ranges) {
    ByteRange named = range.isOpenEnded ? allMemory : range.bytes;
    bytes |= named;
    read |= range.role == abi::Role::Host ? named : ByteRange{};
  }
  region->release(bytes);
  region->reportFailuresIn(read);
}

void beforeCopy(const ByteSet &from, const ByteSet &to) {
  Region *region = regionToWaitFor();
  if (!region)
    return;
  // A copy from an array to itself is how a half-ported program spells `update`.
  if (from == to)
    region->release(to);
  else
    region->awaitConflicts({from, to});
}

void beforeDiscard(ByteRange bytes) {
  if (Region *region = regionToWaitFor())
    region->release(bytes);
}

void beforeGpuWork() noexcept {
  if (Region *region = regionToWaitFor())
    printFailureOf([&] { region->yieldToProgram(); });
}

void beforeOtherWork() {
  if (Region *region = regionToWaitFor())
    region->releaseAll();
}

void endAtExit() noexcept {
  Region *region = regionToWaitFor();
  if (!region)
    return;
  region->depth = 0;
  if (region->flow() == Flow::Graph)
    return printFailureOf([site = region->identity.site] { leave(site); });
  thisThread.tasks = nullptr;
  printFailureOf([&] { region->finish(/*isOutermost=*/true); });
}

const abi::RangeList *identityOfRegion() {
  return thisThread.tasks ? &thisThread.tasks->identity : nullptr;
}

} // namespace memcuda::tasks

// The entrances of CUDA's functions call these.
extern "C" {

[[gnu::visibility("hidden")]] void memcuda_before_call() noexcept {
  memcuda::tasks::beforeGpuWork();
}

/// A program that waits expects to find its results.
[[gnu::visibility("hidden")]] void memcuda_before_wait() noexcept {
  using namespace memcuda::tasks;
  beforeGpuWork();
  if (Region *region = regionToWaitFor())
    printFailureOf([&] { region->releaseAll(); });
}
}

namespace memcuda::abi {
inline namespace v1 {

using residency::thisThread;

Tasks::Tasks(const Site &site) : site(site), exceptions(std::uncaught_exceptions()) {
  Address frame = addressOf(__builtin_frame_address(0));
  residency::reportingErrors(site, [&] {
    if (!settings().error.empty())
      throw std::runtime_error(settings().error);
    residency::refusePerBlockCode();
    if (thisThread.tasks && thisThread.tasks->flow() == tasks::Flow::Graph) {
      ++thisThread.tasks->depth;
      return;
    }
    tasks::beforeOtherWork();
    residency::watchThisThreadExit();
    thisThread.tasks = new tasks::Region(site, frame, tasks::Flow::Graph);
    ++memcuda_open_regions;
  });
}

Tasks::~Tasks() noexcept(false) {
  if (thisThread.tasks && thisThread.tasks->flow() == tasks::Flow::Graph)
    residency::reportingErrorsAtEnd(site, exceptions, [&] { tasks::leave(site); });
}

} // namespace v1
} // namespace memcuda::abi
