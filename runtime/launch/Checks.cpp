#include "runtime/launch/Checks.h"

#include "runtime/filter/Filter.h"
#include "runtime/footprint/Derive.h"
#include "runtime/launch/Machine.h"
#include "runtime/launch/Registry.h"
#include "runtime/memory/HostMemory.h"
#include "runtime/residency/Residency.h"
#include "runtime/support/Text.h"

#include <stdexcept>
#include <unordered_set>

namespace memcuda {
namespace {

std::string shapeText(Dim3 size) {
  return std::to_string(size[0]) + " x " + std::to_string(size[1]) + " x " +
         std::to_string(size[2]);
}

/// "bytes 0 to 4095 of argument 'x'".
std::string placeText(const LaunchFootprints &footprints, size_t pointer, ByteRange range) {
  Address base = footprints.pointers()[pointer].value;
  return "bytes " + std::to_string(range.begin - base) + " to " +
         std::to_string(range.end - 1 - base) + " of " +
         argumentText(footprints.inputs().table, pointer);
}

ByteRange hullOfSections(const HostPointer &pointer) {
  ByteRange all;
  for (const Section *section : pointer.sections)
    all = hull(all, section->bytes.hull());
  return all;
}

std::string limitText(const HostPointer &pointer) {
  ByteRange limit = hullOfSections(pointer);
  bool byClause = !pointer.sections.empty() &&
                  (pointer.allocation.empty() || pointer.allocation.contains(limit));
  limit = byClause ? limit : pointer.allocation;
  if (limit.empty())
    return "its empty section";
  return std::string(byClause ? "its section" : "its allocation") + " (bytes " +
         std::to_string(limit.begin - pointer.value) + " to " +
         std::to_string(limit.end - 1 - pointer.value) + ")";
}

bool endsExist(ByteRange range) {
  return range.empty() || areReadable(std::array{range.begin, range.end - 1});
}

void addProbes(const HostPointer &pointer, const PointerFootprint &footprint,
               std::vector<Address> &probes) {
  ByteRange limit = pointer.allocation.empty() ? hullOfSections(pointer) : pointer.allocation;
  bool limited = !pointer.allocation.empty() || !pointer.sections.empty();
  ByteRange range =
      limited ? footprint.span : hull(footprint.certainReads, footprint.certainWrites);
  if (pointer.allocation.contains(range))
    return;
  probes.insert(probes.end(), {range.begin, range.end - 1});
  // A guard page next to the array may have another mapping behind it.
  if (limit.empty())
    return;
  for (Address neighbour :
       {limit.begin - 1, limit.begin - pageBytes, limit.end, limit.end + pageBytes - 1})
    if (range.contains(neighbour))
      probes.push_back(neighbour);
}

struct Targets {
  bool device = false;
  bool section = false;
  /// Host memory that no section names.
  bool otherHost = false;
};

/// What the words that a kernel reads from host memory would point at, if they were pointers.
Targets targetsOf(const ByteSet &table, const ByteSet &sections) {
  constexpr Address wordBytes = sizeof(Address);
  constexpr int64_t batchBytes = 64 * KiB;
  Targets targets;
  std::unordered_set<Address> seenPages;
  auto examine = [&](Address word) {
    if (allMemory.contains(word) && !sections.overlapping({word - 1, word + 1}).empty()) {
      targets.section = true;
      return;
    }
    if (word < pageBytes || word >= Address{1} << 57 || !seenPages.insert(word / pageBytes).second)
      return;
    MemoryKind kind = classify(word).kind;
    targets.device = targets.device || kind == MemoryKind::Device;
    if (kind == MemoryKind::Pageable || kind == MemoryKind::Pinned)
      targets.otherHost = targets.otherHost || areReadable({&word, 1});
  };
  std::vector<Address> words;
  for (ByteRange range : table) {
    for (Address at = alignUp(range.begin, wordBytes); at < range.end; at += batchBytes) {
      words.resize(std::min(range.end - at, batchBytes) / wordBytes);
      copyReadable(reinterpret_cast<std::byte *>(words.data()),
                   {at, at + std::ssize(words) * wordBytes});
      std::ranges::for_each(words, examine);
    }
  }
  return targets;
}

/// What keeps a kernel off the CPU, whatever its arguments are.
std::string obstacleToCpu(const Kernel &kernel) {
  const abi::KernelTable &table = *kernel.table;
  if (!kernel.onCpu)
    return "the kernel has no CPU version: it uses " + obstacleText(table.cpuObstacle);
  auto isConfined = [&](uint32_t variable) { return registry::isConfinedToGpu(kernel, variable); };
  if (gpuMode() == GpuMode::Cuda && isUsed(table, abi::none))
    return "the kernel follows a pointer that is held in a device variable";
  if (gpuMode() == GpuMode::Cuda && std::ranges::any_of(table.usedVariables, isConfined))
    return "the kernel uses a managed variable or a function's static, which only the GPU can "
           "reach";
  if (gpuMode() == GpuMode::Cuda && table.storesVariableAddress)
    return "the kernel stores the address of a device variable";
  if (cudaHasEnded() && !table.usedVariables.empty())
    return "the kernel's variables were lost when CUDA shut down";
  return {};
}

bool isFollowed(const abi::KernelTable &table, uint32_t pointer) {
  return std::ranges::any_of(table.accesses, [&](const abi::Access &access) {
    return access.pointer == pointer && access.indirect;
  });
}

void setOnce(std::string &reason, const std::string &text) {
  if (reason.empty())
    reason = text;
}

} // namespace

void checkShape(const Shape &shape) {
  constexpr Dim3 largestBlock = {1024, 1024, 64};
  constexpr Dim3 largestGrid = {INT32_MAX, 65535, 65535};
  constexpr uint64_t mostThreads = 1024;
  // More than any GPU has; a real one applies its own limit.
  constexpr size_t mostSharedBytes = 256 * KiB;
  for (int axis = 0; axis < 3; ++axis) {
    if (shape.block[axis] == 0 || shape.block[axis] > largestBlock[axis] ||
        volume(shape.block) > mostThreads)
      throw std::runtime_error("invalid block shape " + shapeText(shape.block) +
                               ": a block has 1 to 1024 threads, and at most 64 along z");
    if (shape.grid[axis] > largestGrid[axis])
      throw std::runtime_error("invalid grid shape " + shapeText(shape.grid) + ": the largest is " +
                               shapeText(largestGrid));
  }
  if (shape.sharedBytes > mostSharedBytes)
    throw std::runtime_error("invalid shared memory size: no GPU gives a block " +
                             std::to_string(shape.sharedBytes) + " bytes");
}

void checkNullPointers(const KernelCall &call, const Arguments &arguments) {
  const abi::KernelTable &table = *call.kernel->table;
  for (uint32_t index = 0; index < table.pointers.size(); ++index) {
    if (arguments.pointers[index].value != 0)
      continue;
    KernelInputs inputs = {table, call.arguments, call.shape};
    Derived derived = derive(inputs, index, {{{0, 0, 0}, call.shape.grid}});
    if (call.filter && !(derived.reads.exact.empty() && derived.writes.exact.empty() &&
                         derived.updates.exact.empty()))
      derived = derive(inputs, index, call.filter->survivors());
    if (!derived.writes.exact.empty() || !derived.updates.exact.empty())
      throw std::runtime_error(argumentText(table, index) +
                               " is null, and the kernel writes to it");
    if (!derived.reads.exact.empty())
      throw std::runtime_error(argumentText(table, index) + " is null, and the kernel reads it");
  }
}

std::vector<Address> probesOf(const LaunchFootprints &footprints) {
  std::vector<Address> probes;
  for (size_t index = 0; index < footprints.pointers().size(); ++index)
    addProbes(footprints.pointers()[index], footprints.whole()[index], probes);
  // The system takes its time over each, and one answers for its page.
  auto pageOf = [](Address address) { return floorDivide(address, pageBytes); };
  std::ranges::sort(probes);
  probes.erase(std::ranges::unique(probes, {}, pageOf).begin(), probes.end());
  return probes;
}

std::string lostOutputsText(const abi::KernelTable &table) {
  std::string names;
  for (uint32_t index = 0; index < table.pointers.size(); ++index) {
    auto writesIt = [&](const abi::Access &access) {
      return access.pointer == index && access.kind != abi::AccessKind::Read;
    };
    if (std::ranges::any_of(table.accesses, writesIt))
      names += (names.empty() ? "'" : ", '") + table.pointers[index].name + "'";
  }
  return names.empty() ? "" : "; what it writes through " + names + " is now unspecified";
}

bool mayLeaveBounds(const LaunchFootprints &footprints) {
  auto isOutside = [](const PointerFootprint &pointer) {
    return pointer.readsOutside || pointer.writesOutside;
  };
  return std::ranges::any_of(footprints.whole(), isOutside) || !areReadable(probesOf(footprints));
}

std::vector<bool> checkBounds(const LaunchFootprints &footprints, SiteRecord &site) {
  const std::vector<HostPointer> &pointers = footprints.pointers();
  const Footprint &whole = footprints.whole();
  // One system call clears the usual launch.
  std::vector<Address> probes = probesOf(footprints);
  bool allExist = areReadable(probes);

  std::vector<bool> strays(pointers.size());
  for (size_t index = 0; index < pointers.size(); ++index) {
    const PointerFootprint &footprint = whole[index];
    if (!allExist) {
      probes.clear();
      addProbes(pointers[index], footprint, probes);
      strays[index] = !areReadable(probes);
    }
    if (strays[index] && cudaHasEnded())
      throw std::runtime_error(argumentText(footprints.inputs().table, index) +
                               " is not mapped, and CUDA has shut down");
    auto outside = [&](bool ofLimit) {
      return ", outside " + (ofLimit ? limitText(pointers[index]) : "mapped memory");
    };
    if (footprint.writesOutside || (strays[index] && !endsExist(footprint.certainWrites)))
      throw std::runtime_error("the kernel writes " +
                               placeText(footprints, index, footprint.certainWrites) +
                               outside(footprint.writesOutside));
    if (strays[index] && !endsExist(footprint.sure.hull()))
      throw std::runtime_error("an out clause promises " +
                               placeText(footprints, index, footprint.sure.hull()) +
                               outside(false));
    if (footprint.readsOutside || (strays[index] && !endsExist(footprint.certainReads)))
      site.warnOnce("read " + std::to_string(index),
                    "the kernel reads " + placeText(footprints, index, footprint.certainReads) +
                        outside(footprint.readsOutside) + "; the values outside are unspecified");
  }
  return strays;
}

Obstacles findObstacles(const KernelCall &call, const Arguments &arguments,
                        const LaunchFootprints *footprints) {
  const abi::KernelTable &table = *call.kernel->table;
  bool hasGpu = gpuMode() != GpuMode::None;
  Obstacles obstacles = {.toCpu = obstacleToCpu(*call.kernel)};
  ByteSet sections;
  if (std::ranges::any_of(table.accesses, &abi::Access::indirect)) {
    sections = arguments.sectionsTouched().all();
    obstacles.followsHostPointers = arguments.hasSectionOfNoArgument();
  }
  for (uint32_t index = 0; index < table.pointers.size(); ++index) {
    if (hasGpu && arguments.regions[index].kind == MemoryKind::Device && isUsed(table, index))
      setOnce(obstacles.toCpu, argumentText(table, index) + " is device memory");
    if (gpuMode() == GpuMode::Cuda && arguments.regions[index].kind == MemoryKind::Managed &&
        isFollowed(table, index))
      setOnce(obstacles.toCpu,
              "a pointer loaded from " + argumentText(table, index) + " may be device memory");
    if (!arguments.pointers[index].tracked)
      continue;

    const abi::Pointer &pointer = table.pointers[index];
    const PointerFootprint &footprint = footprints->whole()[index];
    obstacles.isUnbounded = obstacles.isUnbounded || footprint.unbounded;
    if (footprint.unbounded)
      setOnce(obstacles.toCopying, "nothing bounds the access through " +
                                       argumentText(table, index) + " at " +
                                       lineText(footprint.unbounded->where) +
                                       " (add a clause such as in(" + pointer.name + "[0:count]))");
    if (pointer.escapes)
      setOnce(obstacles.toCopying, "the kernel stores or exposes the address in " +
                                       argumentText(table, index) + " at " +
                                       lineText(pointer.escapesAt));
    if (footprint.indirect) {
      residency::bringHome(footprint.read);
      Targets targets = targetsOf(footprint.read, sections);
      std::string loaded = "a pointer loaded from " + argumentText(table, index);
      // A word that looks like a pointer need not be one that the kernel follows.
      obstacles.followsHostPointers = obstacles.followsHostPointers || targets.section;
      obstacles.isUnbounded =
          obstacles.isUnbounded || (targets.otherHost && !obstacles.followsHostPointers);
      if (targets.otherHost)
        setOnce(obstacles.toCopying, "nothing bounds the access through " + loaded + " at " +
                                         lineText(footprint.indirect->where) +
                                         " (add clauses for what the pointers lead to)");
      if (targets.device && hasGpu)
        setOnce(obstacles.toCpu, loaded + " is device memory");
    }
  }

  // Only a copy can be padded, so a launch that must run in place would fault.
  for (size_t index = 0;
       footprints && !obstacles.toCopying.empty() && index < table.pointers.size(); ++index)
    if (!endsExist(footprints->whole()[index].certainReads))
      setOnce(obstacles.toCpu,
              "the kernel reads unmapped memory through " + argumentText(table, index));
  return obstacles;
}

} // namespace memcuda
