#include "runtime/support/Statistics.h"

#include "runtime/support/Settings.h"
#include "runtime/support/Sites.h"
#include "runtime/support/Text.h"

#include <nlohmann/json.hpp>

#include <cstring>
#include <filesystem>
#include <fstream>
#include <unistd.h>

namespace memcuda {
namespace {

using Json = nlohmann::ordered_json;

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
}

Counters totalOf(const std::vector<const SiteRecord *> &sites) {
  Counters total;
  for (const SiteRecord *site : sites)
    total += site->counters();
  return total;
}

void writeJson(const std::filesystem::path &path, const std::vector<const SiteRecord *> &sites) {
  Json document;
  addCounters(document, totalOf(sites));
  document["sites"] = Json::array();
  for (const SiteRecord *site : sites) {
    Json entry = {{"file", site->file}, {"line", site->line}, {"kernel", site->kernel}};
    addCounters(entry, site->counters());
    document["sites"].push_back(entry);
  }
  std::ofstream file(path);
  file << document.dump(2, ' ', false, Json::error_handler_t::replace) << '\n';
  file.close();
  if (!file)
    std::fprintf(stderr, "memcuda: error: cannot write MEMCUDA_STATS to '%s': %s\n", path.c_str(),
                 std::strerror(errno));
}

void printRow(const Counters &counters, const std::string &name) {
  std::fprintf(stderr, "%8lu %8lu %11s %11s %11lu %11lu %11s  %s\n", counters.launches,
               counters.chunks, sizeText(counters.bytesToGpu).c_str(),
               sizeText(counters.bytesFromGpu).c_str(), counters.blocksOnGpu, counters.blocksOnCpu,
               sizeText(counters.peakGpuBytes).c_str(), name.c_str());
}

void printTable(const std::vector<const SiteRecord *> &sites) {
  std::fflush(stdout);
  std::fprintf(stderr, "%8s %8s %11s %11s %11s %11s %11s  %s\n", "launches", "chunks", "to GPU",
               "from GPU", "GPU blocks", "CPU blocks", "GPU memory", "memcuda launch site");
  for (const SiteRecord *site : sites)
    printRow(site->counters(),
             (site->file.empty() ? "" : site->file + ":" + std::to_string(site->line) + " ") +
                 site->kernel);
  printRow(totalOf(sites), "total");
}

} // namespace

void writeStatisticsAtExit() {
  // The program may change its folder, and a forked child inherits the handler.
  static const auto &startFolder = *new std::filesystem::path([] {
    std::error_code ignored;
    return std::filesystem::current_path(ignored);
  }());
  static const pid_t owner = getpid();
  [[maybe_unused]] static const int registered = std::atexit([] {
    const std::string &file = settings().statsFile;
    if (file.empty() || getpid() != (launchingProcess() != 0 ? launchingProcess() : owner))
      return;
    if (file == "-")
      printTable(allSites());
    else
      writeJson(startFolder / file, allSites());
  });
}

} // namespace memcuda
