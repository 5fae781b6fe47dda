#include "runtime/cluster/Metis.h"

#include "runtime/scheduling/spread/Sorting.h"

#include <dlfcn.h>
#include <metis.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <csignal>
#include <mutex>
#include <numeric>

namespace memcuda::cluster {
namespace {

using scheduling::NodeIndex;
using scheduling::WeightedGraph;

/// What the weights of the vertices add up to, and those of the arcs. METIS sums them in 32 bits.
constexpr double totalWeight = 1 << 26;
/// Leaves room for rounding each weight up.
constexpr size_t mostItems = 1 << 26;

struct Library {
  decltype(&METIS_SetDefaultOptions) setDefaultOptions = nullptr;
  decltype(&METIS_PartGraphRecursive) partGraph = nullptr;
};

Library load() {
  // METIS seeds and draws from rand(), and so may the program's other threads at the same time. A
  // namespace of its own gives it another C library, with another state.
  void *handle = dlmopen(LM_ID_NEWLM, "libmetis.so.5", RTLD_NOW | RTLD_LOCAL);
  if (!handle)
    return {};
  const Library library = {
      reinterpret_cast<decltype(Library::setDefaultOptions)>(
          dlsym(handle, "METIS_SetDefaultOptions")),
      reinterpret_cast<decltype(Library::partGraph)>(dlsym(handle, "METIS_PartGraphRecursive"))};
  if (!library.setDefaultOptions || !library.partGraph)
    return {};
  // The name is the same for either width of its integers. It fills the options with -1.
  std::array<idx_t, 2 * METIS_NOPTIONS> options{};
  library.setDefaultOptions(options.data());
  return std::ranges::count(options, -1) == METIS_NOPTIONS ? library : Library{};
}

const Library &library() {
  static const Library loaded = load();
  return loaded;
}

/// METIS traps a signal while it works, and puts the old handler back without its flags.
class KeptHandler {
public:
  explicit KeptHandler(int number) : number(number) { sigaction(number, nullptr, &action); }
  KeptHandler(const KeptHandler &) = delete;
  KeptHandler &operator=(const KeptHandler &) = delete;
  ~KeptHandler() { sigaction(number, &action, nullptr); }

private:
  int number;
  struct sigaction action = {};
};

/// Each is at least 1, and they add up to about `totalWeight`.
std::vector<idx_t> scaled(std::span<const double> values) {
  const double sum = std::accumulate(values.begin(), values.end(), 0.0);
  const bool isUsable = sum > 0 && std::isfinite(sum);
  std::vector<idx_t> weights;
  for (double value : values)
    weights.push_back(1 + (isUsable ? static_cast<idx_t>(value / sum * totalWeight) : 0));
  return weights;
}

/// Each arc from both of its ends, without loops or repeats.
struct Adjacency {
  explicit Adjacency(const WeightedGraph &graph) : starts(graph.weights.size() + 1) {
    std::vector<WeightedGraph::Arc> arcs;
    for (const auto &[from, to, bytes] : graph.arcs)
      if (from != to)
        arcs.insert(arcs.end(), {{from, to, bytes}, {to, from, bytes}});
    // Both ends must add their bytes in the same order, to arrive at the same weight.
    auto endsOf = [](const WeightedGraph::Arc &arc) { return std::pair(arc.from, arc.to); };
    scheduling::sortBy(arcs, endsOf);
    std::vector<double> bytes;
    for (size_t index = 0; index < arcs.size(); ++index) {
      if (index == 0 || endsOf(arcs[index - 1]) != endsOf(arcs[index])) {
        ++starts[arcs[index].from + 1];
        neighbours.push_back(static_cast<idx_t>(arcs[index].to));
        bytes.push_back(0);
      }
      bytes.back() += arcs[index].bytes;
    }
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    weights = scaled(bytes);
    // It wants arrays even if there are no arcs.
    neighbours.push_back(0);
    weights.push_back(1);
  }

  std::vector<idx_t> starts;
  std::vector<idx_t> neighbours;
  std::vector<idx_t> weights;
};

/// Some vertices, as a graph of their own.
WeightedGraph partOf(const WeightedGraph &graph, std::span<const uint32_t> vertices) {
  constexpr uint32_t absent = UINT32_MAX;
  WeightedGraph part;
  std::vector<uint32_t> indices(graph.weights.size(), absent);
  for (uint32_t vertex : vertices) {
    indices[vertex] = part.weights.size();
    part.weights.push_back(graph.weights[vertex]);
  }
  for (const auto &[from, to, bytes] : graph.arcs)
    if (indices[from] != absent && indices[to] != absent)
      part.arcs.push_back({indices[from], indices[to], bytes});
  return part;
}

/// Gives each vertex a side, with `fraction` of the weight on the first. Empty if METIS fails.
std::vector<idx_t> bisect(const WeightedGraph &graph, double fraction) {
  constexpr double least = 1e-4;
  std::vector<idx_t> sides(graph.weights.size());
  if (sides.size() < 2 || fraction < least || fraction > 1 - least) {
    std::ranges::fill(sides, fraction < 0.5 ? 1 : 0);
    return sides;
  }
  std::array<idx_t, METIS_NOPTIONS> options{};
  library().setDefaultOptions(options.data());
  options[METIS_OPTION_SEED] = 1;
  // In thousandths: the imbalance that it may trade for a lighter cut.
  options[METIS_OPTION_UFACTOR] = 30;

  Adjacency adjacency(graph);
  std::vector<idx_t> weights = scaled(graph.weights);
  std::array targets = {static_cast<real_t>(fraction), static_cast<real_t>(1 - fraction)};
  auto vertices = static_cast<idx_t>(sides.size());
  idx_t constraints = 1;
  idx_t parts = 2;
  idx_t cut = 0;
  if (library().partGraph(&vertices, &constraints, adjacency.starts.data(),
                          adjacency.neighbours.data(), weights.data(), nullptr,
                          adjacency.weights.data(), &parts, targets.data(), nullptr, options.data(),
                          &cut, sides.data()) != METIS_OK)
    return {};
  return sides;
}

/// METIS would recurse itself, but it prints a complaint whenever one side comes out empty.
std::vector<NodeIndex> cutInHalves(const WeightedGraph &graph, std::span<const double> powers) {
  std::vector<NodeIndex> parts(graph.weights.size());
  const double total = std::accumulate(powers.begin(), powers.end(), 0.0);
  if (powers.size() == 1 || parts.empty() || total <= 0)
    return parts;
  const size_t half = powers.size() / 2;
  const std::vector<idx_t> sides =
      bisect(graph, std::accumulate(powers.begin(), powers.begin() + half, 0.0) / total);
  if (sides.empty())
    return {};

  for (idx_t side : {0, 1}) {
    std::vector<uint32_t> vertices;
    for (uint32_t vertex = 0; vertex < sides.size(); ++vertex)
      if (sides[vertex] == side)
        vertices.push_back(vertex);
    const std::vector<NodeIndex> within =
        cutInHalves(partOf(graph, vertices), side == 0 ? powers.first(half) : powers.subspan(half));
    if (within.size() != vertices.size())
      return {};
    for (size_t index = 0; index < vertices.size(); ++index)
      parts[vertices[index]] = within[index] + (side == 0 ? 0 : half);
  }
  return parts;
}

} // namespace

bool hasMetis() { return library().partGraph != nullptr; }

std::vector<NodeIndex> cutWithMetis(const WeightedGraph &graph, std::span<const double> powers) {
  auto isAmount = [](double value) { return value >= 0 && std::isfinite(value); };
  if (powers.empty() || graph.weights.size() < powers.size() ||
      graph.weights.size() + graph.arcs.size() > mostItems ||
      !std::ranges::all_of(powers, isAmount) || !std::ranges::all_of(graph.weights, isAmount) ||
      !std::ranges::all_of(graph.arcs, isAmount, &WeightedGraph::Arc::bytes) || !hasMetis())
    return {};
  // Its C library does not know that there are threads.
  static constinit std::mutex mutex;
  const std::scoped_lock lock(mutex);
  const KeptHandler onAbort(SIGABRT);
  const KeptHandler onTermination(SIGTERM);
  return cutInHalves(graph, powers);
}

} // namespace memcuda::cluster
