// Copies between the host and one GPU that go on while the dispatcher does. The workers stage
// them, except that pinned memory goes straight into a queue for its direction.
#pragma once

#include "runtime/tasks/Description.h"

#include <list>

namespace memcuda::tasks {

/// What changes it needs the Residence's lock, which other threads take to look at it.
class Transfers {
public:
  enum Direction { Up, Down };

  explicit Transfers(residency::Store &store) : store(store) {}

  /// The ledger must count these bytes as sent.
  void startUpload(ByteSet bytes, bool isDoubtful);
  /// For bytes that only this GPU has.
  void startDownload(ByteSet bytes);

  /// Tells the ledger of those that are over. Returns whether there were any, and sets `failure` if
  /// one failed; its bytes are then where they were.
  bool poll(std::exception_ptr &failure);
  /// Takes part in the only transfer, until that is over.
  bool help();

  bool isEmpty() const { return running.empty(); }
  /// Whether another one would take nothing from the earlier ones.
  bool hasRoom(Direction direction) const;
  /// Whether a transfer is changing any of `bytes`, on either side.
  bool moves(const ByteSet &bytes) const;
  ByteSet notMoving(ByteSet bytes) const;
  /// A task may read what is on its way to the other side. `arriving` leads to its own.
  bool hinders(const Description &what, Direction arriving) const;
  double secondsLeft(Direction direction) const;
  void await(const Accesses &accesses);

private:
  struct Transfer {
    Direction direction;
    ByteSet bytes;
    double start = 0;
    /// It has either plans for the workers, or an end in a queue.
    std::list<Executor::Running> staged;
    std::unique_ptr<Marker> end;
    /// Whether the first of the plans has been finished.
    bool isHelped = false;
    std::exception_ptr failure;
    /// Whoever waited for it may have changed the bytes since.
    bool wasAwaited = false;

    Job::Progress stagingProgress() const;
  };

  void start(Direction direction, ByteSet bytes, std::vector<Plan> plans);
  void enqueue(Transfer &transfer, std::vector<Plan> plans);
  bool isOver(Transfer &transfer);
  /// A queue reports its failure once, and does not say whose it was.
  void failQueued(Direction direction, const std::exception_ptr &failure);
  void learnRate(const Transfer &transfer);

  residency::Store &store;
  std::array<std::shared_ptr<Queue>, 2> queues;
  std::list<Transfer> running;
  std::array<double, 2> lastEnds = {};
};

} // namespace memcuda::tasks
