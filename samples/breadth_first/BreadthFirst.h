#pragma once

#include <memcuda/memcuda.h>

#include <random>

constexpr int unreached = -1;

/// Each vertex has 4 to 12 edges to random others. Those of `v` are `start[v]` up to `start[v +
/// 1]`.
struct Graph {
  explicit Graph(int vertices) : vertices(vertices) {
    std::minstd_rand random;
    start.reserve(vertices + 1);
    start.push_back(0);
    for (int v = 0; v < vertices; ++v)
      start.push_back(start.back() + 4 + random() % 9);
    targets.resize(start.back());
    for (int &target : targets)
      target = random() * vertices >> 31;
  }

  int vertices;
  memcuda::vector<int> start, targets;
};

__global__ void plant(int *distance, int vertices, int source) {
  int v = blockIdx.x * blockDim.x + threadIdx.x;
  if (v < vertices)
    distance[v] = v == source ? 0 : unreached;
}

/// Threads that reach a vertex together all store the same distance.
__global__ void expand(const int *start, const int *targets, int *distance, int vertices, int level,
                       bool *grew) {
  int v = blockIdx.x * blockDim.x + threadIdx.x;
  if (v >= vertices || distance[v] != level)
    return;
  for (int edge = start[v]; edge < start[v + 1]; ++edge) {
    if (distance[targets[edge]] == unreached) {
      distance[targets[edge]] = level + 1;
      *grew = true;
    }
  }
}

/// Returns the number of levels. The flag is not kept, so the host sees it after every launch.
inline int search(const Graph &graph, int source, memcuda::vector<int> &distance) {
  int blocks = (graph.vertices + 255) / 256, level = 0;
#pragma memcuda launch
  plant<<<blocks, 256>>>(distance.data(), graph.vertices, source);
  for (bool grew = true; grew; ++level) {
    grew = false;
#pragma memcuda launch
    expand<<<blocks, 256>>>(graph.start.data(), graph.targets.data(), distance.data(),
                            graph.vertices, level, &grew);
  }
  return level;
}

/// Searches from each of the first few vertices, and leaves the last one's distances.
template <class Report>
void searchFromEach(const Graph &graph, int sources, memcuda::vector<int> &distance,
                    Report report) {
#pragma memcuda data keep(graph.start, graph.targets, distance)
  for (int source = 0; source < sources; ++source)
    report(source, search(graph, source, distance));
}

inline memcuda::vector<int> distancesOnHost(const Graph &graph, int source) {
  memcuda::vector<int> distance(graph.vertices, unreached);
  std::vector<int> queue = {source};
  distance[source] = 0;
  for (size_t next = 0; next < queue.size(); ++next) {
    int v = queue[next];
    for (int edge = graph.start[v]; edge < graph.start[v + 1]; ++edge) {
      if (int target = graph.targets[edge]; distance[target] == unreached) {
        distance[target] = distance[v] + 1;
        queue.push_back(target);
      }
    }
  }
  return distance;
}
