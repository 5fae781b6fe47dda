// Kept data, as the rest of the runtime sees it. Any thread may call these.
#pragma once

#include "runtime/footprint/ByteSet.h"

namespace memcuda::residency {

/// Those of `bytes` that a directive keeps.
ByteSet keptAmong(const ByteSet &bytes);

/// Returns when the host holds the current value of `bytes`.
void bringHome(const ByteSet &bytes);

/// Says that only the host holds the current value of `bytes`.
void hostWrote(const ByteSet &bytes);

} // namespace memcuda::residency
