// Kept data, as the rest of the runtime sees it. Any thread may call these.
#pragma once

#include "runtime/devices/Gpu.h"
#include "runtime/footprint/ByteSet.h"

#include <functional>
#include <string>

namespace memcuda {
struct Station;
}

namespace memcuda::residency {

/// Those of `bytes` that a directive keeps.
ByteSet keptAmong(const ByteSet &bytes);
/// Whether a directive or a Stay holds anything, or any of `bytes`.
bool holdsAnything();
bool holdsAnyOf(const ByteSet &bytes);
/// Those of `bytes` whose current value is on some GPU.
ByteSet onGpusAmong(const ByteSet &bytes);
/// Those of `bytes` that this GPU lacks. Nothing if the host lacks some of them too.
std::optional<ByteSet> onlyOnHostAmong(const ByteSet &bytes,
                                       const std::shared_ptr<Station> &station);
bool isAnythingOnGpus();
/// The longest kept range around `address`.
ByteRange keptRangeAround(Address address);

/// Returns when the host holds the current value of `bytes`.
void bringHome(const ByteSet &bytes);

/// Says that only the host holds the current value of `bytes`.
void hostWrote(const ByteSet &bytes);

/// Brackets work on the host's own memory, be it in place or through copies that do not stay.
class HostWork {
public:
  /// `needed` comes home. Whatever else of `written` is on a GPU is dropped.
  HostWork(const ByteSet &needed, ByteSet written);
  /// Not needed after a failure, which leaves `written` unspecified.
  void finish();
  /// For work that was refused before it wrote anything: what was dropped counts again.
  void cancel();

private:
  ByteSet written;
  std::function<void()> undo;
};

/// Returns when no launch is working on data whose device address the program has.
void awaitExposedData();

/// Evicts about that much of the data on a GPU. Returns false if there was none.
bool makeRoom(const Station &station, int64_t bytes);
/// Brings a GPU's data home, and forgets that GPU.
void evacuate(const Station &station);

/// After an error: the data that GPU faults have destroyed, as the end of a sentence, if any.
std::string describeLosses();

// What the program does that residency must allow for.

/// A kernel has stored a host address, so the compiler no longer knows who can reach an array.
void noteEscapedAddress();
/// From now on the legacy stream does not hold back all the others.
void noteNonBlockingStream();
/// Returns when no launch whose statement has ended is reading device memory.
void awaitDeviceReaders();
/// Calls `launch`, which puts a graph into `stream`, behind earlier work on exposed data.
void runGraph(ProgramStream stream, const std::function<void()> &launch);
/// From now on a stream may hold work that uses the host's copy of kept data.
void noteHostFunction();
bool hasHostFunctions();
/// A graph may hold any work on any memory.
bool hasRunGraphs();
/// Around a graph capture by this thread. The first finishes the work that is in flight.
void beginCapture();
void endCapture();

} // namespace memcuda::residency
