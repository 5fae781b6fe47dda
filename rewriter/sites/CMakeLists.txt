add_library(memcuda_sites STATIC
  Allocations.cpp
  Captures.cpp
  Expressions.cpp
  Frames.cpp
  HostAnalysis.cpp
  KernelPointers.cpp
  Library.cpp
  Naming.cpp
  Origins.cpp
  ProgramIndex.cpp
  SiteBounds.cpp
  SourceLines.cpp
  Visibility.cpp
  Writes.cpp)
target_link_libraries(memcuda_sites PUBLIC memcuda_pragmas)
target_precompile_headers(memcuda_sites REUSE_FROM memcuda_pragmas)
