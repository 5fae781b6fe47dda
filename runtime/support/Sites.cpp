#include "runtime/support/Sites.h"

#include <atomic>
#include <cstdio>
#include <memory>
#include <string_view>
#include <tuple>
#include <unistd.h>

#include "runtime/support/Settings.h"

namespace memcuda {
namespace {

struct SiteTable {
  std::mutex mutex;
  /// The keys' strings belong to the records.
  std::map<std::tuple<unsigned, unsigned, std::string_view, std::string_view>,
           std::unique_ptr<SiteRecord>>
      byPlace;
  std::vector<const SiteRecord *> inOrder;
};

std::atomic<pid_t> launcher = 0;

SiteTable &siteTable() {
  static SiteTable &table = *new SiteTable;
  return table;
}

SiteRecord &findOrAdd(const abi::Site &site, bool isLaunch) {
  SiteTable &table = siteTable();
  std::scoped_lock lock(table.mutex);
  auto known = table.byPlace.find({site.line, site.column, site.file, site.kernel});
  if (known != table.byPlace.end())
    return *known->second;
  if (isLaunch && launcher == 0)
    launcher = getpid();
  auto created = std::make_unique<SiteRecord>(site, isLaunch);
  SiteRecord &record = *created;
  table.byPlace[{record.line, record.column, record.file, record.kernel}] = std::move(created);
  table.inOrder.push_back(&record);
  return record;
}

} // namespace

Counters &Counters::operator+=(const Counters &other) {
  launches += other.launches;
  chunks += other.chunks;
  bytesToGpu += other.bytesToGpu;
  bytesFromGpu += other.bytesFromGpu;
  blocksOnGpu += other.blocksOnGpu;
  blocksOnCpu += other.blocksOnCpu;
  blocksFiltered += other.blocksFiltered;
  blocksOnOtherRanks += other.blocksOnOtherRanks;
  bytesBetweenGpus += other.bytesBetweenGpus;
  bytesBetweenRanks += other.bytesBetweenRanks;
  peakGpuBytes = std::max(peakGpuBytes, other.peakGpuBytes);
  return *this;
}

std::string SiteRecord::place() const {
  return file.empty() ? "" : file + ":" + std::to_string(line);
}

/// The statements in which data stays unasked have no directive.
std::string SiteRecord::name() const { return kernel.empty() ? "unasked" : kernel; }

std::string SiteRecord::title() const { return (file.empty() ? "" : place() + " ") + name(); }

std::string SiteRecord::describe(const std::string &text) const {
  std::string what = isLaunch ? "launch of '" + kernel + "'" : kernel;
  return (file.empty() ? "" : place() + ": ") + (what.empty() ? "" : what + ": ") + text;
}

void SiteRecord::warnOnce(const std::string &topic, const std::string &text) {
  std::scoped_lock lock(mutex);
  if (warnings.try_emplace(topic, text).second && settings().rank == 0)
    std::fprintf(stderr, "memcuda: warning: %s\n", describe(text).c_str());
}

std::string SiteRecord::warningOn(const std::string &topic) const {
  std::scoped_lock lock(mutex);
  auto known = warnings.find(topic);
  return known == warnings.end() ? "" : known->second;
}

void SiteRecord::add(const Counters &more) {
  std::scoped_lock lock(mutex);
  totals += more;
}

void SiteRecord::noteTuning(const Tuning &tuning) {
  constexpr size_t most = 16;
  std::scoped_lock lock(mutex);
  if (tuned.size() == most)
    tuned.erase(tuned.begin());
  tuned.push_back(tuning);
}

std::vector<Tuning> SiteRecord::tunings() const {
  std::scoped_lock lock(mutex);
  return tuned;
}

Counters SiteRecord::counters() const {
  std::scoped_lock lock(mutex);
  return totals;
}

bool SiteRecord::isCounted() const {
  std::scoped_lock lock(mutex);
  return isLaunch || totals.bytesToGpu + totals.bytesFromGpu + totals.bytesBetweenGpus +
                             totals.bytesBetweenRanks >
                         0;
}

SiteRecord &recordOf(const abi::Site &site) { return findOrAdd(site, true); }

SiteRecord &recordOfDirective(const abi::Site &site) { return findOrAdd(site, false); }

pid_t launchingProcess() { return launcher; }

std::vector<const SiteRecord *> allSites() {
  SiteTable &table = siteTable();
  std::scoped_lock lock(table.mutex);
  return table.inOrder;
}

} // namespace memcuda
