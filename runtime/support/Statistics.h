// MEMCUDA_STATS.
#pragma once

namespace memcuda {

/// Arranges for the statistics to be written when this process exits. The earlier it is called,
/// the more static destructors' launches are counted.
void writeStatisticsAtExit();

} // namespace memcuda
