add_library(memcuda_emission STATIC
  AbiText.cpp
  Assembly.cpp
  HostRewrite.cpp
  Inclusions.cpp
  Literals.cpp
  PipelineCalls.cpp
  ResidencyCalls.cpp
  RuntimeCalls.cpp
  TokenEdits.cpp
  TokenStream.cpp)
target_link_libraries(memcuda_emission PUBLIC memcuda_frontend memcuda_sites)
target_precompile_headers(memcuda_emission REUSE_FROM memcuda_pragmas)
