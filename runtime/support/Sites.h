// What the runtime remembers about each launch site: its counters, times and warnings.
#pragma once

#include "runtime/footprint/BlockSet.h"
#include "runtime/trace/Measures.h"

#include <memcuda/launch.h>

#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <sys/types.h>
#include <vector>

namespace memcuda {

struct Counters {
  uint64_t launches = 0;
  uint64_t chunks = 0;
  uint64_t bytesToGpu = 0;
  uint64_t bytesFromGpu = 0;
  uint64_t blocksOnGpu = 0;
  uint64_t blocksOnCpu = 0;
  uint64_t blocksFiltered = 0;
  uint64_t blocksOnOtherRanks = 0;
  /// This one is a maximum; the others are sums.
  uint64_t peakGpuBytes = 0;
  uint64_t bytesBetweenGpus = 0;
  uint64_t bytesBetweenRanks = 0;

  Counters &operator+=(const Counters &other);
};

/// The block shape that `tune` has settled on for one size of launch.
struct Tuning {
  Shape written;
  Dim3 block;
};

class SiteRecord {
public:
  SiteRecord(const abi::Site &site, bool isLaunch)
      : file(site.file), line(site.line), column(site.column), kernel(site.kernel),
        isLaunch(isLaunch) {}

  /// "file:line", or nothing. The kernel or the directive. The two together.
  std::string place() const;
  std::string name() const;
  std::string title() const;
  /// "file:line: launch of 'kernel': text", or "file:line: directive: text".
  std::string describe(const std::string &text) const;
  /// Prints a warning, unless this site has printed one on that `topic`.
  void warnOnce(const std::string &topic, const std::string &text);
  /// Its text, or nothing.
  std::string warningOn(const std::string &topic) const;

  void add(const Counters &more);
  Counters counters() const;
  /// A directive has counters only if it has moved something of its own.
  bool isCounted() const;

  /// Only the latest few are remembered.
  void noteTuning(const Tuning &tuning);
  std::vector<Tuning> tunings() const;

  const std::string file;
  const unsigned line;
  const unsigned column;
  /// Or the name of a directive.
  const std::string kernel;
  const bool isLaunch;
  trace::Measures measures;

private:
  mutable std::mutex mutex;
  Counters totals;
  std::map<std::string, std::string> warnings;
  std::vector<Tuning> tuned;
};

/// Records live as long as the process.
SiteRecord &recordOf(const abi::Site &site);
SiteRecord &recordOfDirective(const abi::Site &site);
/// The process that made the first launch, or 0. A forked child inherits the records.
pid_t launchingProcess();
/// In the order of their first uses.
std::vector<const SiteRecord *> allSites();

} // namespace memcuda
