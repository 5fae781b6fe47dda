#include "runtime/check/CheckedRun.h"

#include "runtime/launch/Machine.h"
#include "runtime/memory/HostMemory.h"

#include <cstring>
#include <set>

namespace memcuda::check {
namespace {

using abi::AccessKind;

/// The call that the workers see has the run's address in front of the kernel's arguments.
constexpr size_t prefixBytes = 16;

ByteRange rangeOf(const void *begin, uint64_t bytes) {
  return {addressOf(begin), static_cast<Address>(reinterpret_cast<uint64_t>(begin) + bytes)};
}

auto orderOf(const Incident &incident) {
  return std::tie(incident.where.file, incident.where.line, incident.block[2], incident.block[1],
                  incident.block[0], incident.pointer, incident.kind, incident.bytes.begin);
}

constinit thread_local CheckedRun::Worker *currentWorker = nullptr;

} // namespace

class CheckedRun::Worker {
public:
  Worker(CheckedRun &run, const abi::CpuBlocks &blocks)
      : run(run), promises(run.promises), pointers(promises.launch.arguments.pointers),
        dynamicShared(rangeOf(blocks.dynamicShared, promises.launch.call.shape.sharedBytes)),
        blockBytes(promises.clauses.size()) {
    for (size_t index = 0; index < blockBytes.size(); ++index) {
      const Section &section = promises.clauses[index].section;
      clauseBytes.push_back(section.ofBlock ? &blockBytes[index] : &section.bytes);
    }
    currentWorker = this;
  }
  ~Worker() { currentWorker = nullptr; }
  Worker(const Worker &) = delete;
  Worker &operator=(const Worker &) = delete;

  void enter(Dim3 index) {
    block = index;
    for (size_t clause = 0; clause < blockBytes.size(); ++clause)
      if (const auto &ofBlock = promises.clauses[clause].section.ofBlock)
        blockBytes[clause] = ofBlock(block);
  }

  void *access(const abi::CheckedAccess &site, uint64_t provenance, void *address, uint64_t count) {
    if (count == 0 || provenance == abi::provenance::own)
      return address;
    auto kind = static_cast<AccessKind>(site.kind);
    ByteRange bytes = rangeOf(address, count);
    std::optional<uint32_t> pointer = pointerFor(provenance, kind, bytes);
    if (pointer && promises.limitOf(*pointer).exists()) {
      std::optional<Breach> breach = promises.judge(*pointer, kind, bytes, clauseBytes);
      if (breach && *pointer == loadedPointer && needsNoClause(bytes))
        breach.reset();
      if (breach)
        record(site, *pointer, breach, bytes);
      ByteRange allocation = promises.limitOf(*pointer).allocation;
      if (allocation.empty() ? breach && !isProgramsData(bytes) : !allocation.contains(bytes))
        return standIn(kind, bytes);
    }

    if (kind != AccessKind::Write) {
      if (readsUnwritten(promises.unreadable, bytes))
        record(site, pointer.value_or(loadedPointer), Breach::ReadBeforeWrite, bytes);
      else if (readsUnwritten(run.outdated, bytes))
        record(site, pointer.value_or(loadedPointer), std::nullopt, bytes);
    }
    if (kind != AccessKind::Read)
      run.writes.raise(bytes);
    return address;
  }

private:
  /// Nothing if no promise is known to apply.
  std::optional<uint32_t> pointerFor(uint64_t provenance, AccessKind kind, ByteRange bytes) {
    if (provenance == abi::provenance::loaded)
      return loadedPointer;
    if (uint64_t offset = provenance - abi::provenance::argument; offset < run.pointerAt.size())
      return run.pointerAt[offset];

    // It came through a local array or a call, so it has the benefit of the doubt.
    auto root = static_cast<Address>(provenance);
    std::optional<uint32_t> suspect;
    for (uint32_t index = 0; index < pointers.size(); ++index) {
      if (!pointers[index].tracked)
        continue;
      const PointerFootprint &footprint = promises.launch.footprints->whole()[index];
      bool isExact = pointers[index].value == root;
      if (!isExact && !footprint.span.contains(root) && !footprint.span.contains(bytes))
        continue;
      if (!promises.judge(index, kind, bytes, clauseBytes))
        return index;
      suspect = isExact || !suspect ? index : suspect;
    }
    bool isNamed = !promises.named.overlapping({root, root + 1}).empty();
    if (isNamed && promises.limitOf(loadedPointer).exists() &&
        (!suspect || !promises.judge(loadedPointer, kind, bytes, clauseBytes)))
      return loadedPointer;
    return suspect;
  }

  /// A loaded pointer may also lead to the kernel's own memory, to kept data, or to the GPU's.
  bool needsNoClause(ByteRange bytes) const {
    ByteRange locals = {addressOf(__builtin_frame_address(0)), addressOf(this)};
    auto holdsThem = [&](const KernelVariable &variable) {
      return rangeOf(variable.storage.data(), variable.storage.size()).contains(bytes);
    };
    if (locals.contains(bytes) || dynamicShared.contains(bytes) ||
        std::ranges::any_of(promises.launch.call.kernel->variables, holdsThem) ||
        (promises.named.overlapping(bytes).empty() && !run.kept.overlapping(bytes).empty()))
      return true;
    MemoryKind kind = classify(bytes.begin).kind;
    return kind == MemoryKind::Device || kind == MemoryKind::Managed;
  }

  bool isProgramsData(ByteRange bytes) const { return (bytes - promises.named).empty(); }

  bool readsUnwritten(const ByteSet &watched, ByteRange bytes) {
    return !watched.empty() &&
           std::ranges::any_of(watched.overlapping(bytes), [&](ByteRange range) {
             return !run.writes.areRaised(intersect(range, bytes));
           });
  }

  /// A copy, for an access that might fault or destroy something.
  void *standIn(AccessKind kind, ByteRange bytes) {
    // A bulk copy has one of each at once.
    std::vector<Line> &lines = standIns[kind == AccessKind::Read ? 0 : 1];
    lines.resize(std::max<size_t>(lines.size(), bytes.size() / sizeof(Line) + 1));
    if (kind != AccessKind::Write)
      copyReadable(lines.front().bytes.data(), bytes);
    return lines.data();
  }

  void record(const abi::CheckedAccess &site, uint32_t pointer, std::optional<Breach> breach,
              ByteRange bytes) {
    // A worker takes its blocks in order.
    Topic topic = {&site, pointer, breach};
    if (!recorded.insert(topic).second)
      return;
    Incident incident = {breach.value_or(Breach::Outside),
                         pointer,
                         static_cast<AccessKind>(site.kind),
                         bytes,
                         block,
                         {site.file, site.line}};
    std::scoped_lock lock(run.mutex);
    auto [known, isFirst] = run.incidents.try_emplace(topic, incident);
    if (orderOf(incident) < orderOf(known->second))
      known->second = incident;
  }

  struct alignas(64) Line {
    std::array<std::byte, 64> bytes;
  };

  heap::Bypass bypass;
  CheckedRun &run;
  const Promises &promises;
  const std::vector<HostPointer> &pointers;
  ByteRange dynamicShared;
  Dim3 block = {};
  std::vector<ByteSet> blockBytes;
  std::vector<const ByteSet *> clauseBytes;
  std::array<std::vector<Line>, 2> standIns;
  std::set<Topic> recorded;
};

CheckedRun::CheckedRun(const Promises &promises, const ByteSet &kept, const ByteSet &outdated)
    : promises(promises), kept(kept), outdated(outdated), writes(kept | promises.promised),
      pointerAt(promises.table.argumentBytes()) {
  for (uint32_t index = 0; index < promises.table.pointers.size(); ++index)
    pointerAt[promises.table.pointers[index].offset] = index;
}

void CheckedRun::runBlocks(const std::byte *arguments, const abi::CpuBlocks *blocks) {
  Address address = 0;
  std::memcpy(&address, arguments, sizeof address);
  auto &run = *reinterpret_cast<CheckedRun *>(address);
  Worker worker(run, *blocks);
  BlockBox{blocks->origin, blocks->extent}.forEachBlock([&](Dim3 block) {
    abi::CpuBlocks one = *blocks;
    one.origin = block;
    one.extent = {1, 1, 1};
    worker.enter(block);
    run.promises.launch.call.kernel->checked(arguments + prefixBytes, &one);
  });
}

void CheckedRun::run() {
  KernelCall call = promises.launch.call;
  Kernel kernel = *call.kernel;
  kernel.onCpu = runBlocks;
  call.kernel = &kernel;
  call.arguments.insert(call.arguments.begin(), prefixBytes, {});
  Address address = addressOf(this);
  std::memcpy(call.arguments.data(), &address, sizeof address);
  try {
    promises.launch.runInPlace(call);
  } catch (...) {
    reportBreaches();
    throw;
  }
  reportBreaches();
  if (!promises.promised.empty())
    promises.reportUnwritten(written());
}

std::vector<Incident> CheckedRun::incidentsWhere(bool isBreach) const {
  std::vector<Incident> found;
  for (const auto &[topic, incident] : incidents)
    if (std::get<std::optional<Breach>>(topic).has_value() == isBreach)
      found.push_back(incident);
  std::ranges::sort(found, {}, orderOf);
  return found;
}

void CheckedRun::reportBreaches() const {
  for (const Incident &incident : incidentsWhere(/*isBreach=*/true))
    promises.report(incident);
}

} // namespace memcuda::check

void *memcuda_v1_check_access(const memcuda::abi::CheckedAccess *access, uint64_t provenance,
                              void *address, uint64_t bytes) {
  return memcuda::check::currentWorker->access(*access, provenance, address, bytes);
}
