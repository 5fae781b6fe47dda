add_library(memcuda_unit STATIC DeviceUnit.cpp Report.cpp SymbolMatcher.cpp)
target_link_libraries(memcuda_unit
  PUBLIC memcuda_accesses memcuda_cpu memcuda_ptx
  PRIVATE memcuda_abi)
target_precompile_headers(memcuda_unit REUSE_FROM memcuda_accesses)
