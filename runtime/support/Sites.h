// What the runtime remembers about each launch site: its counters and its warnings.
#pragma once

#include <memcuda/launch.h>

#include <cstdint>
#include <mutex>
#include <set>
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
  /// A maximum; the others are sums.
  uint64_t peakGpuBytes = 0;

  Counters &operator+=(const Counters &other);
};

class SiteRecord {
public:
  SiteRecord(const abi::Site &site, bool isLaunch)
      : file(site.file), line(site.line), column(site.column), kernel(site.kernel),
        isLaunch(isLaunch) {}

  /// "file:line: launch of 'kernel': text", or "file:line: directive: text".
  std::string describe(const std::string &text) const;
  /// Prints a warning, unless this site has printed one on that `topic`.
  void warnOnce(const std::string &topic, const std::string &text);

  void add(const Counters &more);
  Counters counters() const;

  const std::string file;
  const unsigned line;
  const unsigned column;
  /// Or the name of a directive.
  const std::string kernel;
  const bool isLaunch;

private:
  mutable std::mutex mutex;
  Counters totals;
  std::set<std::string> topicsWarned;
};

/// Records live as long as the process.
SiteRecord &recordOf(const abi::Site &site);
SiteRecord &recordOfDirective(const abi::Site &site);
/// The process that made the first launch, or 0. A forked child inherits the records.
pid_t launchingProcess();
/// In the order of their first uses. A directive counts only if it has moved something.
std::vector<const SiteRecord *> allSites();

} // namespace memcuda
