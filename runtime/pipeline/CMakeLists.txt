target_sources(memcuda_runtime PRIVATE
  Balance.cpp Buffers.cpp Directives.cpp Edges.cpp Fusion.cpp Pipeline.cpp Relocator.cpp Spreading.cpp StagePlan.cpp)
