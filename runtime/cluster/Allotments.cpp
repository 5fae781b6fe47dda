#include "runtime/cluster/Allotments.h"

#include <cmath>

namespace memcuda::cluster {

std::vector<Allotment> allot(std::span<const Hello> ranks) {
  struct Host {
    unsigned ranks = 0;
    /// How many ranks may use each core, and how many see each list of GPUs.
    std::map<unsigned, unsigned> cores;
    std::map<std::string_view, unsigned> gpus;
  };
  std::map<std::string_view, Host> hosts;
  std::vector<Allotment> allotments;
  for (const Hello &rank : ranks) {
    Host &host = hosts[rank.host];
    ++host.ranks;
    for (unsigned core : rank.cores)
      ++host.cores[core];
    allotments.push_back({.gpuTurn = host.gpus[rank.visibleGpus]++});
  }
  for (size_t index = 0; index < ranks.size(); ++index) {
    Host &host = hosts[ranks[index].host];
    double cores = 0;
    for (unsigned core : ranks[index].cores)
      cores += 1.0 / host.cores[core];
    Allotment &allotment = allotments[index];
    allotment.ranksOnHost = host.ranks;
    allotment.cores = std::max<unsigned>(std::lround(cores), 1);
    allotment.gpuSharers = host.gpus[ranks[index].visibleGpus];
  }
  return allotments;
}

} // namespace memcuda::cluster
