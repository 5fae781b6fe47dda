// Copies between the host and one GPU that the workers make while the dispatcher goes on.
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
    std::list<Executor::Running> parts;
    /// Whether the first of them has been finished, and how that went.
    bool isHelped = false;
    std::exception_ptr failure;
    /// Whoever waited for it may have changed the bytes since.
    bool wasAwaited = false;

    Job::Progress progress() const;
  };

  void start(Direction direction, ByteSet bytes, std::vector<Plan> plans);
  void end(Transfer &transfer);
  void learnRate(const Transfer &transfer);

  residency::Store &store;
  std::list<Transfer> running;
  std::array<double, 2> lastEnds = {};
};

} // namespace memcuda::tasks
