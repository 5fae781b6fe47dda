// Catches the host reading stale bytes, by making their pages inaccessible.
//
// Any other access to those pages is let through, one instruction at a time. That is slow, so it
// has a budget. What cannot be watched any longer stops counting as stale: a finding may be missed,
// but none is invented.
#pragma once

#include "runtime/footprint/ByteSet.h"

namespace memcuda::check::watch {

struct Request {
  ByteSet stale;
  /// The pages that may be protected.
  ByteSet pages;
  /// Those of them that hold other objects too, which a library may hand to the kernel.
  ByteSet sharedPages;
  /// Called in a signal handler. It must end the watch of that byte, or the read faults again.
  void (*onRead)(Address byte, Address instruction) = nullptr;
};

struct Outcome {
  /// The stale bytes that the host overwrote, or may have.
  ByteSet lost;
  /// Where a library's stores may have gone unseen.
  ByteSet doubtful;
};

/// Calls alternate, and come from one thread at a time.
void begin(Request request);
Outcome end();

/// Whether a system call might fail on `range` because of the watch.
bool hinders(ByteRange range);

/// Lets the calling thread take a fault in its own stack.
void prepareThread();

/// The pages that `range` lies in.
ByteRange pagesAround(ByteRange range);

} // namespace memcuda::check::watch
