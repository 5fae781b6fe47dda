add_library(memcuda_sites STATIC
  HostAnalysis.cpp
  KernelPointers.cpp
  ProgramIndex.cpp
  SourceLines.cpp)
target_link_libraries(memcuda_sites PUBLIC memcuda_pragmas)
target_precompile_headers(memcuda_sites REUSE_FROM memcuda_pragmas)
