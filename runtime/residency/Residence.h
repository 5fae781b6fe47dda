// All the kept data of the process.
#pragma once

#include "runtime/residency/RemoteStore.h"
#include "runtime/residency/Store.h"

#include <atomic>

namespace memcuda::residency {

/// It is never destroyed. Its functions are reached through a Locked.
class Residence {
public:
  /// False only if nothing is kept or adopted. It takes no lock.
  static bool isActive() { return active.load(std::memory_order_acquire); }

  Store &storeOf(const std::shared_ptr<Station> &station);
  bool hasSeveralStores() const { return stores.size() > 1; }
  /// Calls `work` with each GPU that has been given data, bound to this thread.
  void forEachStore(const std::function<void(Store &)> &work);

  /// Makes the host's copy of `bytes` current.
  void bringHome(const ByteSet &bytes);
  /// Makes the host the only holder, and brings exposed copies up to date.
  void hostWrote(const ByteSet &bytes);
  /// For bytes that were the host's alone when it began to write them.
  void hostFinishedWriting(const ByteSet &bytes);
  /// The part of `bringTo` that other GPUs can see to, without the host. It does not wait.
  void takeFromPeers(Store &store, const ByteSet &bytes, SiteRecord &site);
  /// Makes `store`'s copy of housed bytes current.
  void bringTo(Store &store, const ByteSet &bytes, SiteRecord &site);

  /// Nothing holds these bytes yet.
  void adopt(abi::StayState &stay, const ByteSet &bytes);
  /// Ends the adoption of `bytes`, by whichever Stay. They go home.
  void disown(const ByteSet &bytes);
  /// Those of `bytes` that a Stay other than `own` has adopted.
  ByteSet adoptedByOthers(const ByteSet &bytes, const abi::StayState *own) const;
  ByteSet held(const ByteSet &bytes) const { return ledger.claims().select(bytes, &Claim::isHeld); }
  ByteSet kept(const ByteSet &bytes) const { return ledger.claims().select(bytes, &Claim::isKept); }

  /// Gives kept bytes device addresses that last, and makes them current there. Returns their
  /// homes, or throws if they do not fit.
  std::vector<Home> expose(Store &store, const ByteSet &bytes, const ByteSet &windows,
                           SiteRecord &site);
  /// From now on a graph may write these exposed bytes at any time.
  void recordGraphWrite(Store &store, const ByteSet &bytes, const Writer &writer);
  /// Work that the runtime does not see may be using exposed bytes, so it has to be waited for.
  void suspectUnseenWork(const ByteSet &bytes, bool onlyGraphs);

  /// After an error: says which data GPU faults have destroyed since the last call, if any.
  std::string describeLosses();
  /// Before the GPU is reset.
  void evacuate(const Station &station);
  /// Copies everything back. Nothing stays on a GPU after this.
  void end(const ByteSet &dead);
  bool hasEnded() const { return ended; }

  Ledger ledger;
  /// What other ranks hold. Null unless there are any.
  RemoteStore *remote = nullptr;
  /// How many of the program's streams are being captured into graphs.
  int captures = 0;
  /// Whether any data has ever been exposed.
  bool hasExposedData = false;
  /// Whether a launch whose statement has ended may still be reading device memory.
  bool hasDeviceReaders = false;
  /// Once the program has one, the legacy stream does not hold back all the others.
  bool hasNonBlockingStreams = false;

private:
  friend class Locked;

  void unspill(const ByteSet &bytes);
  void refreshExposed(const ByteSet &bytes);
  /// Records what the calling thread's open `use_device` statements may have done so far.
  void noteDeviceUses();

  static inline std::atomic<bool> active = false;
  std::mutex mutex;
  std::vector<std::unique_ptr<Store>> stores;
  bool ended = false;
};

/// Holds the Residence's lock.
class Locked {
public:
  Locked();
  ~Locked();
  Locked(const Locked &) = delete;
  Locked &operator=(const Locked &) = delete;

  Residence *operator->() const { return &residence; }
  Residence &operator*() const { return residence; }

  /// Waits for conflicting launches with the lock released, so that other threads can go on. Work
  /// in the legacy stream is left to whatever needs it: a transfer can queue up behind that.
  void awaitLaunches(const Accesses &accesses);
  void unlock();

private:
  Residence &residence;
  std::unique_lock<std::mutex> lock;
};

} // namespace memcuda::residency
