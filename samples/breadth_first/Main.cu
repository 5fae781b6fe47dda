// Searches a graph breadth first, from several vertices. One `data` region keeps the graph on the
// GPU for all the launches in the functions that it calls.
#include "BreadthFirst.h"

#include <cstdio>

int main() {
  const int sources = 3;
  const Graph graph(200'000);
  memcuda::vector<int> distance(graph.vertices);

  searchFromEach(graph, sources, distance, [](int source, int levels) {
    std::printf("The farthest vertex from %d is %d edges away.\n", source, levels - 1);
  });

  memcuda::vector<int> expected = distancesOnHost(graph, sources - 1);
  int wrong = 0;
  for (int v = 0; v < graph.vertices; ++v)
    wrong += distance[v] != expected[v];
  std::printf("Searched %d vertices and %zu edges: %d wrong.\n", graph.vertices,
              graph.targets.size(), wrong);
  return wrong != 0;
}
