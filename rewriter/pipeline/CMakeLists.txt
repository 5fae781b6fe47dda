target_sources(memcuda_sites PRIVATE
  Confinement.cpp HostTouches.cpp Loop.cpp LoopVariables.cpp Pipelines.cpp Uses.cpp)
