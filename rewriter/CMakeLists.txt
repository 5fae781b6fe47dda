add_library(memcuda_frontend STATIC Frontend.cpp NvccDialect.cpp NvccMacros.cpp Repairs.cpp)
target_link_libraries(memcuda_frontend PUBLIC memcuda_clang)
target_precompile_headers(memcuda_frontend REUSE_FROM memcuda_pragmas)
set_property(SOURCE Frontend.cpp PROPERTY COMPILE_DEFINITIONS
  MEMCUDA_CLANG_RESOURCE_DIR="${LLVM_LIBRARY_DIR}/clang/${LLVM_VERSION_MAJOR}")

add_library(memcuda_optimiser STATIC Optimiser.cpp)
target_link_libraries(memcuda_optimiser PUBLIC memcuda_clang)

add_subdirectory(sites)
add_subdirectory(pipeline)
add_subdirectory(emission)
add_subdirectory(residency)
add_subdirectory(accesses)
add_subdirectory(cpu)
add_subdirectory(twin)
add_subdirectory(unit)
