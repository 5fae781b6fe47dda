// What the link-time layer tells the checker about host code. `caller` is the return address of the
// function that the program called.
#pragma once

#include "runtime/footprint/ByteSet.h"

#include <atomic>

namespace memcuda::check {

/// The one thing that a wrapped function looks at without MEMCUDA_CHECK.
[[gnu::visibility("hidden")]] extern std::atomic<bool> isRunning;

/// `how` completes "is ...": "freed", "unmapped".
void keptMemoryEnds(ByteRange bytes, const char *how, Address caller);

// For accesses that do not fault. The caller holds a RuntimeAccess.
void hostReads(ByteRange bytes, Address caller);
void hostOverwrites(ByteRange bytes);

} // namespace memcuda::check
