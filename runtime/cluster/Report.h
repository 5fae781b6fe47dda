// What a rank has done, for the statistics and the timeline that rank 0 writes.
#pragma once

#include "runtime/support/Sites.h"
#include "runtime/trace/Timeline.h"

namespace memcuda::cluster {

struct SiteName {
  static SiteName of(const SiteRecord &site);
  SiteRecord &record() const;

  auto fields() { return std::tie(file, line, column, kernel, isLaunch); }

  std::string file;
  unsigned line = 0;
  unsigned column = 0;
  std::string kernel;
  bool isLaunch = false;
};

struct Report {
  struct Site {
    auto fields() { return std::tie(name, address, counters, times); }

    SiteName name;
    /// What the rank's spans know it by.
    Address address = 0;
    Counters counters;
    trace::Times times;
  };

  auto fields() { return std::tie(sites, spans); }

  std::vector<Site> sites;
  std::vector<trace::Timeline::Entry> spans;
};

/// This process's, once its work is over.
Report makeReport();

struct RankTotals {
  std::string host;
  unsigned threads = 0;
  /// As measured at the start, between this rank and rank 0.
  double bytesPerSecond = 0;
  double latency = 0;
  uint64_t bytesSent = 0;
  uint64_t bytesReceived = 0;
  Counters counters;
};

/// Adds another rank's report to this process's. Its clock is `nanosecondsAhead` of this one.
void mergeReport(int rank, Report report, int64_t nanosecondsAhead);

/// For each rank. Empty outside a cluster. Only the start and the end of the program may use it.
std::vector<RankTotals> &rankTotals();

} // namespace memcuda::cluster
