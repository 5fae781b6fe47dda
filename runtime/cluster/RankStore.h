// Which of the other ranks hold each byte, and the transfers that give a launch its data.
//
// Rank 0 decides them all, in one order that suits every rank, and the ledger counts a launch's
// writes as soon as it has been sent. So nothing here waits for a kernel, until the host needs its
// results.
#pragma once

#include "runtime/cluster/Parcel.h"
#include "runtime/cluster/Ranks.h"
#include "runtime/cluster/Zones.h"
#include "runtime/residency/Residence.h"

#include <future>
#include <list>

namespace memcuda::cluster {

/// Everything here needs the Residence's lock.
class RankStore : public residency::RemoteStore {
public:
  struct Receipt {
    /// As Ranks knows the launch.
    uint64_t number;
    /// Until it is ready, the host's memory is being read. It is not valid if none is.
    std::shared_future<void> sent;
  };

  static RankStore &of(residency::Residence &residence) {
    return static_cast<RankStore &>(*residence.remote);
  }

  RankStore(Ranks &ranks, residency::Residence &residence);

  /// Whether the launch's data can lie on that rank. Making room for it may bring other data home.
  bool house(int rank, const tasks::Description &what);
  /// For a launch that has just been housed, and all of whose bytes are held. What a local GPU owns
  /// of them comes home first.
  Receipt launch(const Order &order, const Station *home);

  /// Those of `bytes` that the rank has.
  ByteSet heldBy(int rank, const ByteSet &bytes) const;
  std::vector<int> holdersAt(Address address) const;

  std::function<void()> startDownload(const ByteSet &bytes) override;
  void download(const ByteSet &bytes) override;
  /// Tells the ledger of the transfers that are over. Returns whether there were any.
  bool poll();
  /// Whether the host's copy of any of `bytes` is being sent, or being received.
  bool isSending(const ByteSet &bytes) const;
  bool isReceiving(const ByteSet &bytes) const;

private:
  /// What the host held before a kernel may have written these bytes.
  struct Snapshot {
    explicit Snapshot(const ByteSet &bytes);

    std::unique_ptr<std::byte[]> memory;
    int64_t distance;
  };

  /// It counts only where the ledger says that the ranks have the bytes.
  struct Holding {
    /// In order.
    std::vector<int> ranks;
    std::shared_ptr<const Snapshot> snapshot;

    bool operator==(const Holding &) const = default;
  };

  struct Transfer {
    /// The result is for the network to call when it is over.
    Network::Done begin();

    ByteSet bytes;
    Parcel parcel;
    std::vector<std::shared_ptr<const Snapshot>> sources;
    std::shared_future<void> end;
  };

  struct Member {
    size_t knownZones = 0;
    ByteSet backed;
    uint64_t lastLabel = 0;
  };

  ByteSet inRanks(const ByteSet &bytes) const;
  /// Chooses a holder for each of `bytes`.
  std::map<int, ByteSet> sourcesOf(const ByteSet &bytes);
  /// Tells the ranks at its ends, and returns its label.
  uint64_t ship(int from, int to, std::vector<ByteRange> ranges, SiteRecord &site);
  std::shared_future<void> upload(const Order &order, const ByteSet &bytes,
                                  const ByteSet &compared);
  void land(const Transfer &transfer);
  void forgetStaleHoldings();

  Ranks &ranks;
  residency::Residence &residence;
  residency::Ledger &ledger;
  Zones zones;
  std::vector<Member> members;
  RangeMap<Holding> holdings;
  std::list<Transfer> uploads;
  std::list<Transfer> downloads;
  uint64_t launches = 0;
  uint64_t choices = 0;
};

} // namespace memcuda::cluster
