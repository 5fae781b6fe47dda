// How one run of a stage gets at its sections.
#pragma once

#include "runtime/pipeline/Actor.h"

namespace memcuda::pipeline {

/// Makes the sections of a stage that runs where it stands cover its containers, however they grow.
void coverResizables(abi::RangeList &sections, const ByteSet &buffers);

/// A stage that follows a buffer works on the iteration's copy. Any other works on the program's
/// own memory, and its sections are carried to and from the copy.
class StagePlan {
public:
  /// It tells `buffers` and `actor` of the accesses.
  StagePlan(const abi::RangeList &sections, Actor &actor, Buffers &buffers);

  /// On the stage's thread, around its statement.
  void begin();
  void end();
  /// Before `end`: the statement may have freed these bytes.
  void forget(ByteRange bytes);

  /// In moved addresses.
  std::shared_ptr<const tasks::Description> what;
  /// One for each buffer.
  std::vector<abi::Size> distances;

private:
  struct Errand {
    ByteSet in;
    ByteSet out;
    int64_t distance;
  };

  Actor *actor;
  std::vector<Errand> errands;
  double start = 0;
  std::shared_ptr<trace::Span> span;
};

} // namespace memcuda::pipeline
