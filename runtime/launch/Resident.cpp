#include "runtime/launch/Resident.h"

#include "runtime/launch/Machine.h"
#include "runtime/launch/Prepared.h"
#include "runtime/launch/Registry.h"
#include "runtime/launch/Survivors.h"
#include "runtime/residency/ThisThread.h"

#include <utility>

namespace memcuda {
namespace {

using namespace residency;

Outreach outreachOf(const KernelCall &call, const Arguments &arguments) {
  const abi::KernelTable &table = *call.kernel->table;
  // The host can use a managed variable directly. An emulated GPU's is in the CPU's storage.
  auto mayBeManaged = [&](uint32_t index) {
    Address storage = addressOf(call.kernel->variables[index].storage.data());
    return registry::isConfinedToGpu(*call.kernel, index) ||
           (storage != 0 && classify(storage).kind == MemoryKind::Managed);
  };
  if (table.effects.prints || table.effects.usesSurfaces || !table.writtenVariables.empty() ||
      std::ranges::any_of(table.usedVariables, mayBeManaged))
    return Outreach::Visible;
  bool readsDevice = table.effects.readsTextures || !table.usedVariables.empty();
  for (const abi::Access &access : table.accesses) {
    if (access.pointer == abi::none || access.indirect)
      return Outreach::Visible;
    const HostPointer &pointer = arguments.pointers[access.pointer];
    if (pointer.tracked || pointer.value == 0)
      continue;
    if (arguments.regions[access.pointer].kind != MemoryKind::Device ||
        access.kind != abi::AccessKind::Read)
      return Outreach::Visible;
    readsDevice = true;
  }
  return readsDevice ? Outreach::ReadsDevice : Outreach::None;
}

/// The Stay that adopts what this launch touches.
abi::StayState *adopterFor(const abi::Clauses &clauses, const ByteSet &touched) {
  // Large arrays that stay may have to move whole, which only a long loop makes up for.
  constexpr int64_t smallBytes = 32 * MiB;
  abi::StayState *stay = clauses.async ? nullptr : thisThread.stay;
  if (stay && clauses.filter.evaluate && touched.bytes() > smallBytes + 2 * stay->survivingBytes)
    return nullptr;
  return stay;
}

bool isSmallPartOf(const ByteSet &part, const ByteSet &whole) {
  return part.bytes() * 8 <= whole.bytes();
}

/// Whether the Stay's loop seems to be one over batches, which gain nothing from staying.
bool passesThrough(abi::StayState &stay, const SiteRecord &site, const ByteSet &fresh) {
  constexpr unsigned enoughLaunches = 2;
  constexpr size_t manyRanges = 1024;
  bool repeats = std::exchange(stay.lastSite, &site) == &site;
  if (!repeats || stay.launchesWithoutReuse < enoughLaunches)
    return false;
  if (!isSmallPartOf(stay.passed & fresh, fresh)) {
    stay.launchesWithoutReuse = 0;
    stay.passed = {};
    return false;
  }
  stay.passed = stay.passed.rangeCount() < manyRanges ? stay.passed | fresh : fresh;
  return true;
}

class ResidentRoute {
public:
  explicit ResidentRoute(const ResidentLaunch &launch)
      : launch(launch), whole(launch.footprints.whole()), all(launch.footprints.touched()),
        touched(all.all()),
        windows(windowRanges(launch.footprints, launch.traits, spansOf({&whole, 1}))),
        stay(adopterFor(launch.clauses, touched)) {}

  std::optional<PassOutcome> run(const BlockSet &blocks, const std::function<void()> &getReady) {
    bool isWhole = blocks == BlockSet{launch.footprints.grid()} && !launch.call.filter;
    {
      Locked residence;
      if (!examine(*residence))
        return std::nullopt;
      if (isWhole && needsNothingFromHost() && settle(*residence) && issueAtOnce(residence))
        return PassOutcome{};
    }

    getReady();
    Locked residence;
    ByteSet foreign = residence->adoptedByOthers(touched, thisThread.stay);
    residence->disown((foreign & all.written()) | residence->kept(foreign));
    if (!examine(*residence) || !settle(*residence))
      return std::nullopt;
    residence->takeFromPeers(*store, all.needed() & staying, launch.site);
    residence->bringHome(all.needed() - store->present(all.needed() & staying));
    if (isWhole)
      sendFirstIfFaster();
    if (isWhole && issueAtOnce(residence))
      return PassOutcome{};
    return runInPasses(residence, blocks);
  }

  void capture() {
    Locked residence;
    for (size_t index = 0; index < whole.size(); ++index) {
      ByteSet bytes = whole[index].read | whole[index].written();
      if (residence->kept(bytes) != bytes)
        throw std::runtime_error("a launch on host memory cannot be captured into a graph unless "
                                 "that is kept, and " +
                                 argumentText(table(), index) + " is not");
    }
    store = &residence->storeOf(launch.station);
    store->gpu.visit(
        [&] { residents.homes = residence->expose(*store, touched, windows, launch.site); });
    residents.present = residents.staying = touched;
    std::optional<Plan> plan = planStep();
    if (!plan || !keepsPointersApart())
      throw std::runtime_error("the kernel compares pointers into different arrays, which cannot "
                               "be captured into a graph");
    PlanRun run(std::move(*plan), launch.call, nullptr);
    if (launch.call.filter) {
      captureSurvivors(*launch.station, launch.clauses.stream, run.call(), launch.counters);
    } else {
      countPlan(run.plan, launch.counters);
      run.submit(run.plan.steps.front(), *store->gpu.queueOf(launch.clauses.stream), nullptr);
    }
    for (const Staying::Output &output : stayingPart(whole).outputs)
      residence->recordGraphWrite(*store, output.sure | output.unsure, *output.writer);
  }

private:
  const abi::KernelTable &table() const { return *launch.call.kernel->table; }

  Staying stayingPart(const Footprint &footprint) const {
    return {footprint, residents.staying, table(), launch.site};
  }

  /// Finds what would stay. Returns whether anything would.
  bool examine(Residence &residence) {
    ByteSet held = residence.held(touched);
    othersData = residence.adoptedByOthers(touched, thisThread.stay);
    fresh = stay && !launch.hints.endsStay ? adoptable(*stay, touched - held) : ByteSet();
    staying = (held - othersData) | fresh;
    if (residence.hasEnded() || (staying | residence.kept(othersData)).empty())
      return false;
    store = &residence.storeOf(launch.station);
    return true;
  }

  bool needsNothingFromHost() const {
    ByteSet needed = all.needed();
    return staying == touched && store->present(needed) == needed;
  }

  ByteSet missing() const {
    ByteSet needed = all.needed() & staying;
    return needed - store->present(needed);
  }

  /// Cutting a kernel with many accesses into chunks takes longer than their overlap would save.
  void sendFirstIfFaster() {
    constexpr int64_t bytesPerAccess = 1 * MiB;
    if (settings().chunkBytes || !residents.leaving.empty() ||
        std::ranges::any_of(launch.traits, &PointerTraits::doubtful))
      return;
    ByteSet bytes = missing();
    if (!PreparedLaunch::isFew(bytes) &&
        bytes.bytes() <= std::ssize(table().accesses) * bytesPerAccess)
      store->upload(bytes, launch.site);
  }

  /// Gives what stays its memory. Returns false if it cannot have it.
  bool settle(Residence &residence) {
    std::vector<ByteRange> housed;
    for (ByteRange window : windows)
      if (staying.intersects(window) || holdsOrderedPointer(window))
        housed.push_back(window);
    ByteSet adopted = fresh | residence.ledger.claims().select(staying, &Claim::adopter);
    std::optional<std::vector<Home>> homes = store->house(ByteSet(housed), !adopted.empty());
    if (!homes)
      return false;
    residents = {.homes = std::move(*homes), .staying = staying, .snapshotted = adopted};
    if (!keepsPointersApart() ||
        !store->houseSnapshots((fresh & all.unsure) |
                               store->lackingSnapshots(all.unsure & staying)))
      return false;
    residents.leaving = leaving(residence);

    if (!fresh.empty())
      residence.adopt(*stay, fresh);
    return true;
  }

  bool holdsOrderedPointer(ByteRange window) const {
    for (size_t index = 0; index < launch.traits.size(); ++index)
      if (launch.traits[index].ordered && window.contains(launch.arguments.pointers[index].value))
        return true;
    return false;
  }

  /// Whether the homes keep what the kernel can tell about its pointers.
  bool keepsPointersApart() const {
    Address previous = 0;
    for (const Home &home : residents.homes)
      if (holdsOrderedPointer(home.host) &&
          std::exchange(previous, home.host.end + home.distance) > home.host.begin + home.distance)
        return false;
    return std::ranges::all_of(table().pointers, [](const abi::Pointer &pointer) {
      return pointer.alignment <= Gpu::addressAlignment;
    });
  }

  /// The results that are better fetched while the kernel runs than after it.
  ByteSet leaving(const Residence &residence) const {
    // A loop over batches never comes back to its results.
    constexpr unsigned manyLaunches = 16;
    ByteSet bytes;
    if (stay) {
      bool reuses = (all.sure & staying) != (all.sure & fresh) ||
                    !residence.ledger.copies().select(all.needed(), &Copies::isAway).empty();
      stay->launchesWithoutReuse = reuses ? 0 : stay->launchesWithoutReuse + 1;
      if (launch.hints.endsStay || stay->launchesWithoutReuse > manyLaunches)
        bytes = residents.snapshotted;
    }
    if (launch.hints.endsRegion && thisThread.region)
      bytes |= copiedBackByRegion(*thisThread.region) -
               residence.ledger.claims().select(staying, &Claim::keepingMaps);
    bytes &= all.sure & staying;
    bytes -= store->exposed(bytes);
    return bytes.bytes() > settings().chunkBytes.value_or(16 * MiB) ? bytes : ByteSet();
  }

  PassOptions options() const {
    return {.chunkBytes = settings().chunkBytes,
            .memoryLimit = settings().gpuMemory,
            .residents = residents};
  }

  /// It may be used again when the memory is no longer pinned, so it stages everything.
  std::optional<Plan> planStep() const {
    std::vector<PointerTraits> traits = launch.traits;
    for (PointerTraits &pointer : traits)
      pointer.pinned = {};
    return planOneStep(*launch.station, launch.footprints, std::move(traits), options());
  }

  Accesses accesses(const Residence &residence) const {
    std::vector<ByteRange> housed;
    housed.reserve(residents.homes.size());
    for (const Home &home : residents.homes)
      housed.push_back(home.host);
    // What passes through a home is written there, if only by its upload.
    ByteSet written = (all.written() | (touched - staying)) & ByteSet(std::move(housed));
    // These only order work, and every launch adds them to those of its stream.
    if (std::ranges::any_of(whole, &PointerFootprint::isWidened))
      written.closeGaps(Gpu::addressAlignment);
    ByteSet read = all.read & staying;
    if (table().effects.readsTextures && residence.hasExposedData)
      read |= store->exposed(allMemory);
    return {std::move(read), std::move(written)};
  }

  bool issueAtOnce(Locked &residence) {
    if (!residents.leaving.empty() || !PreparedLaunch::isFew(missing()))
      return false;
    residents.present = staying;
    std::optional<Plan> plan = planStep();
    if (!plan)
      return false;

    auto prepared = std::make_shared<PreparedLaunch>(
        PreparedLaunch{.store = store,
                       .backings = store->backingsOf(residents.homes),
                       .watched = watchedBytes(),
                       .homes = {residents.homes},
                       .staying = stayingPart(whole),
                       .accesses = accesses(*residence),
                       .kinds = kindsToWatch(),
                       .movesData = staying != touched,
                       .contested = all.unsure - staying,
                       .outreach = outreachOf(launch.call, launch.arguments)});
    if (trace::wantsStatistics() && prepared->movesData)
      prepared->passing = passingArguments();
    countPlan(*plan, prepared->counters);
    prepared->plan = std::make_shared<const Plan>(std::move(*plan));
    if (!issue(residence, *prepared, launch.clauses, launch.call, launch.counters))
      return false;
    bool isUsual = othersData.empty() && !launch.hints.endsStay && stay == thisThread.stay;
    if (launch.isRepeatable && isUsual)
      PreparedLaunches::get().put({launch.clauses, launch.call, launch.site, launch.station.get()},
                                  prepared);
    return true;
  }

  std::vector<trace::Argument> passingArguments() const {
    std::vector<trace::Argument> arguments =
        trace::argumentsToReview(launch.clauses, launch.call, launch.footprints, launch.traits);
    std::erase_if(arguments, [&](const trace::Argument &argument) {
      return staying.intersects(argument.needed | argument.written);
    });
    return arguments;
  }

  ByteSet watchedBytes() const {
    // Any exposed data may be behind a texture, and a kept range that bounds an access may grow.
    if (table().effects.readsTextures)
      return allMemory;
    std::vector<ByteRange> ranges;
    for (size_t index = 0; index < whole.size(); ++index)
      if (whole[index].reliesOnKept)
        ranges.push_back(launch.arguments.pointers[index].kept.widenedBy(1));
    return windows | ByteSet(std::move(ranges));
  }

  std::vector<std::pair<Address, MemoryKind>> kindsToWatch() const {
    std::vector<std::pair<Address, MemoryKind>> kinds;
    for (size_t index = 0; index < whole.size(); ++index) {
      Address value = launch.arguments.pointers[index].value;
      if (value != 0 && isUsed(table(), index) && !staying.intersects(whole[index].span))
        kinds.emplace_back(value, classify(value).kind);
    }
    return kinds;
  }

  PassOutcome runInPasses(Locked &residence, const BlockSet &blocks) {
    Ledger &ledger = residence->ledger;
    store->work.waitFor(accesses(*residence));
    residents.present = store->present(touched & staying);
    // Some of a filter's results may go straight to the host, past another GPU's copy.
    if (launch.call.filter)
      ledger.recordHostWrite((all.unsure & staying) - residents.present);
    PassOptions passes = options();
    passes.forgottenBytes = &ledger.forgottenBytes;
    passes.makeRoom = [&](int64_t bytes) { return store->makeRoom(bytes); };
    passes.beforePass = [&](const Footprint &footprint) {
      ByteSet unsure = stayingPart(footprint).unsure;
      ByteSet lacking = store->lackingSnapshots(unsure);
      if (!store->houseSnapshots(lacking))
        return false;
      if (!store->present(lacking).empty()) {
        std::unique_ptr<Queue> queue = store->gpu.queueOf(launch.clauses.stream);
        store->snapshot(*queue, unsure);
        queue->finish();
      }
      return true;
    };
    passes.afterPass = [&](const Footprint &footprint) {
      Staying done = stayingPart(footprint);
      ledger.recordCopy(done.needed - store->present(done.needed), store->memory);
      done.recordWrites(ledger, store->memory, allMemory);
      ledger.changeCopies(done.sure & residents.leaving, [&](Copies &copies) {
        copies = {only(hostMemory) | only(store->memory)};
      });
      return store->present(touched & staying);
    };
    try {
      return runPasses(Machine::get().executor, *launch.station, launch.call, launch.footprints,
                       launch.traits, blocks, std::move(passes), launch.counters);
    } catch (...) {
      // Some blocks may have run, so the two copies can no longer count as equal.
      ledger.recordHostWrite(
          ledger.copies().select(all.written() & staying, std::not_fn(&Copies::isAway)));
      throw;
    }
  }

  const ResidentLaunch &launch;
  const Footprint &whole;
  const Touched &all;
  const ByteSet touched;
  const ByteSet windows;
  abi::StayState *const stay;

  Store *store = nullptr;
  ByteSet staying;
  /// What this launch adopts.
  ByteSet fresh;
  /// What it reads of another Stay's data. That passes through as if it were not on the GPU.
  ByteSet othersData;
  Residents residents;
};

} // namespace

bool mayBeResident() { return thisThread.stay || Residence::isActive(); }

ByteSet passingAmong(const abi::Clauses &clauses, ByteSet touched) {
  if (const abi::StayState *stay = adopterFor(clauses, touched))
    touched -= adoptable(*stay, touched);
  return touched - Locked()->held(touched);
}

bool isTiedToGpu(const abi::Clauses &clauses, const SiteRecord &site, const Touched &all,
                 Hints hints) {
  if (!mayBeResident())
    return false;
  ByteSet touched = all.all();
  Locked residence;
  ByteSet lasting = residence->held(touched);
  if (abi::StayState *stay = adopterFor(clauses, touched); stay && !hints.endsStay)
    if (ByteSet fresh = adoptable(*stay, touched - lasting); !passesThrough(*stay, site, fresh))
      lasting |= fresh;
  // A small table that is only read can be sent again.
  return !isSmallPartOf(lasting, touched) || lasting.intersects(all.written()) ||
         !residence->ledger.copies().select(lasting, &Copies::isAway).empty();
}

std::optional<PassOutcome> runResident(const ResidentLaunch &launch, const BlockSet &blocks,
                                       const std::function<void()> &getReady) {
  if (!mayBeResident())
    return std::nullopt;
  return ResidentRoute(launch).run(blocks, getReady);
}

void captureResident(const ResidentLaunch &launch) { ResidentRoute(launch).capture(); }

} // namespace memcuda
