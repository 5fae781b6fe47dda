#include "runtime/support/Statistics.h"

#include "runtime/cluster/Report.h"
#include "runtime/support/DeviceTotals.h"
#include "runtime/support/Settings.h"
#include "runtime/support/Sites.h"
#include "runtime/support/Text.h"
#include "runtime/trace/Review.h"
#include "runtime/trace/Timeline.h"

#include <nlohmann/json.hpp>

#include <cstring>
#include <unistd.h>

namespace memcuda {
namespace {

using Json = nlohmann::ordered_json;
using trace::Times;

struct TimeColumn {
  const char *key;
  const char *heading;
  double Times::*seconds;
};

constexpr std::array<TimeColumn, 10> timeColumns = {{
    {"total", "total ms", &Times::total},
    {"planning", "planning", &Times::planning},
    {"set_up", "set-up", &Times::setUp},
    {"staging", "staging", &Times::staging},
    {"to_gpu", "to GPU", &Times::toGpu},
    {"kernels", "kernels", &Times::kernels},
    {"from_gpu", "from GPU", &Times::fromGpu},
    {"cpu_blocks", "on CPU", &Times::cpuBlocks},
    {"filter", "filter", &Times::filter},
    {"waiting", "waiting", &Times::waiting},
}};

struct SiteReport {
  const SiteRecord *site;
  trace::Measured measured;
  std::vector<trace::Advice> advice;
};

struct Report {
  Report() {
    std::vector<const SiteRecord *> all = allSites();
    std::vector<std::vector<trace::Advice>> advice = trace::adviseSites(all);
    for (size_t index = 0; index < all.size(); ++index) {
      const SiteRecord *site = all[index];
      trace::Measured measured = site->measures.summary();
      counters += site->counters();
      for (const TimeColumn &column : timeColumns)
        times.*column.seconds += measured.times.*column.seconds;
      sites.push_back({site, std::move(measured), std::move(advice[index])});
    }
  }

  std::vector<SiteReport> sites;
  Counters counters;
  Times times;
};

/// Bytes that are not UTF-8 become U+FFFD.
std::string textOf(const Json &value) {
  return value.dump(2, ' ', false, Json::error_handler_t::replace);
}

void writeFile(const char *variable, const std::string &name,
               const std::function<void(std::FILE *)> &write) {
  std::string path = pathFromStart(name);
  if (std::FILE *file = std::fopen(path.c_str(), "we")) {
    write(file);
    bool failed = std::ferror(file) != 0;
    if (std::fclose(file) == 0 && !failed)
      return;
  }
  std::fprintf(stderr, "memcuda: error: cannot write %s to '%s': %s\n", variable, path.c_str(),
               std::strerror(errno));
}

void addCounters(Json &object, const Counters &counters) {
  object["launches"] = counters.launches;
  object["chunks"] = counters.chunks;
  object["bytes_to_gpu"] = counters.bytesToGpu;
  object["bytes_from_gpu"] = counters.bytesFromGpu;
  object["blocks_on_gpu"] = counters.blocksOnGpu;
  object["blocks_on_cpu"] = counters.blocksOnCpu;
  object["blocks_filtered"] = counters.blocksFiltered;
  object["blocks_on_other_ranks"] = counters.blocksOnOtherRanks;
  object["peak_gpu_bytes"] = counters.peakGpuBytes;
  object["bytes_between_gpus"] = counters.bytesBetweenGpus;
  object["bytes_between_ranks"] = counters.bytesBetweenRanks;
}

void addTimes(Json &object, const Times &times) {
  for (const TimeColumn &column : timeColumns)
    object["seconds"][column.key] = times.*column.seconds;
}

Json jsonOf(const SiteReport &report) {
  const SiteRecord &site = *report.site;
  Json entry = {{"file", site.file}, {"line", site.line}};
  if (site.isCounted()) {
    entry["kernel"] = site.kernel;
    addCounters(entry, site.counters());
    entry["routes"] = Json::object();
    for (size_t route = 0; route < trace::routeNames.size(); ++route)
      if (uint64_t launches = report.measured.routes[route]; launches > 0)
        entry["routes"][trace::routeNames[route]] = launches;
    for (const auto &[written, block] : site.tunings())
      entry["tuned"].push_back({{"grid", written.grid}, {"block", written.block}, {"best", block}});
  } else {
    entry["directive"] = site.name();
  }
  addTimes(entry, report.measured.times);
  entry["advice"] = Json::array();
  for (const trace::Advice &advice : report.advice)
    entry["advice"].push_back({{"kind", advice.kind}, {"text", advice.text}});
  return entry;
}

/// Up to the last GPU that has run any.
std::vector<uint64_t> blocksOfEachGpu() {
  std::vector<uint64_t> blocks(blocksByGpu.begin(), blocksByGpu.end());
  while (!blocks.empty() && blocks.back() == 0)
    blocks.pop_back();
  return blocks;
}

Json jsonOf(const cluster::RankTotals &rank) {
  return {{"host", rank.host},
          {"threads", rank.threads},
          {"blocks_on_gpu", rank.counters.blocksOnGpu},
          {"blocks_on_cpu", rank.counters.blocksOnCpu},
          {"bytes_sent", rank.bytesSent},
          {"bytes_received", rank.bytesReceived},
          {"bytes_per_second", rank.bytesPerSecond},
          {"latency", rank.latency}};
}

void writeJson(const std::string &name, const Report &report) {
  Json document;
  addCounters(document, report.counters);
  addTimes(document, report.times);
  document["sites"] = Json::array();
  document["directives"] = Json::array();
  for (const SiteReport &each : report.sites)
    document[each.site->isCounted() ? "sites" : "directives"].push_back(jsonOf(each));
  document["blocks_by_gpu"] = blocksOfEachGpu();
  for (const cluster::RankTotals &rank : cluster::rankTotals())
    document["ranks"].push_back(jsonOf(rank));
  writeFile("MEMCUDA_STATS", name,
            [&](std::FILE *file) { std::fprintf(file, "%s\n", textOf(document).c_str()); });
}

void printCounters(const Counters &counters, const std::string &name) {
  std::fprintf(stderr, "%8lu %8lu %11s %11s %11lu %11lu %11lu %11s  %s\n", counters.launches,
               counters.chunks, sizeText(counters.bytesToGpu).c_str(),
               sizeText(counters.bytesFromGpu).c_str(), counters.blocksOnGpu, counters.blocksOnCpu,
               counters.blocksFiltered, sizeText(counters.peakGpuBytes).c_str(), name.c_str());
}

void printTimes(const Times &times, const std::string &name) {
  for (const TimeColumn &column : timeColumns) {
    if (double seconds = times.*column.seconds; seconds > 0)
      std::fprintf(stderr, "%8.2f ", seconds * 1000);
    else
      std::fprintf(stderr, "%8s ", "-");
  }
  std::fprintf(stderr, " %s\n", name.c_str());
}

std::string titleWithRoutes(const SiteReport &report) {
  trace::Routes taken = 0;
  for (size_t route = 0; route < trace::routeNames.size(); ++route)
    if (report.measured.routes[route] > 0)
      taken |= 1 << route;
  return report.site->title() + (taken == 0 ? "" : " (" + trace::routesText(taken) + ")");
}

std::string shapeText(Dim3 size) {
  return std::to_string(size[0]) + "x" + std::to_string(size[1]) + "x" + std::to_string(size[2]);
}

void printOtherDevices(const Counters &total) {
  if (std::vector<uint64_t> blocks = blocksOfEachGpu(); blocks.size() > 1) {
    std::fputs("\nblocks by GPU:", stderr);
    for (uint64_t count : blocks)
      std::fprintf(stderr, " %lu", count);
    std::fprintf(stderr, "; %s between GPUs\n", sizeText(total.bytesBetweenGpus).c_str());
  }
  const std::vector<cluster::RankTotals> &ranks = cluster::rankTotals();
  if (!ranks.empty())
    std::fprintf(stderr, "\n%8s %8s %11s %11s %11s %11s %11s %11s  %s\n", "rank", "threads", "sent",
                 "received", "GPU blocks", "CPU blocks", "per second", "latency", "host");
  for (size_t number = 0; number < ranks.size(); ++number) {
    const cluster::RankTotals &rank = ranks[number];
    std::string rate = number == 0 ? "-" : sizeText(static_cast<uint64_t>(rank.bytesPerSecond));
    std::fprintf(stderr, "%8zu %8u %11s %11s %11lu %11lu %11s %11s  %s\n", number, rank.threads,
                 sizeText(rank.bytesSent).c_str(), sizeText(rank.bytesReceived).c_str(),
                 rank.counters.blocksOnGpu, rank.counters.blocksOnCpu, rate.c_str(),
                 number == 0 ? "-" : timeText(rank.latency).c_str(), rank.host.c_str());
  }
}

void printTables(const Report &report) {
  std::fflush(stdout);
  std::fprintf(stderr, "%8s %8s %11s %11s %11s %11s %11s %11s  %s\n", "launches", "chunks",
               "to GPU", "from GPU", "GPU blocks", "CPU blocks", "filtered", "GPU memory",
               "memcuda launch site");
  for (const SiteReport &each : report.sites)
    if (each.site->isCounted())
      printCounters(each.site->counters(), each.site->title());
  printCounters(report.counters, "total");
  printOtherDevices(report.counters);

  std::fputs("\n", stderr);
  for (const TimeColumn &column : timeColumns)
    std::fprintf(stderr, "%8s ", column.heading);
  std::fputs(" site (routes)\n", stderr);
  for (const SiteReport &each : report.sites)
    printTimes(each.measured.times, titleWithRoutes(each));
  printTimes(report.times, "total");

  const char *gap = "\n";
  for (const SiteReport &each : report.sites) {
    for (const auto &[written, block] : each.site->tunings()) {
      std::string text = "blocks of " + shapeText(block) + " are best for " +
                         shapeText(written.grid) + " blocks of " + shapeText(written.block);
      std::fprintf(stderr, "%smemcuda: tuned: %s\n", gap, each.site->describe(text).c_str());
      gap = "";
    }
    for (const trace::Advice &advice : each.advice) {
      std::fprintf(stderr, "%smemcuda: advice: %s\n", gap,
                   each.site->describe(advice.text).c_str());
      gap = "";
    }
  }
}

void writeTimeline(const std::string &name) {
  const trace::Timeline *timeline = trace::timeline();
  if (!timeline)
    return;
  writeFile("MEMCUDA_TRACE", name, [&](std::FILE *file) {
    timeline->write(file, settings().gpu == GpuMode::Emulated ? "Emulated GPU" : "GPU",
                    [](const std::string &text) { return textOf(text); });
  });
  if (timeline->isFull())
    std::fprintf(stderr, "memcuda: warning: MEMCUDA_TRACE holds only the first %zu spans\n",
                 trace::Timeline::usualCapacity);
}

/// `first` is the process that the program started as.
void writeReports(pid_t first) {
  pid_t self = getpid();
  bool hasLaunched = launchingProcess() == self;
  if (!hasLaunched && (self != first || launchingProcess() != 0))
    return;
  if (const std::string &name = settings().traceFile; !name.empty())
    writeTimeline(self == first ? name : name + "." + std::to_string(self));
  if (const std::string &name = settings().statsFile; name == "-")
    printTables(Report());
  else if (!name.empty())
    writeJson(name, Report());
}

} // namespace

void writeStatisticsAtExit() {
  // The program may change its folder, and a forked child inherits the handler.
  pathFromStart({});
  static const pid_t first = getpid();
  [[maybe_unused]] static const int registered = std::atexit([] { writeReports(first); });
}

} // namespace memcuda
