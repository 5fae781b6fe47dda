# find_package(memcuda) gives memcuda_enable(), and the targets memcuda::memcuda, memcuda::runtime
# and memcuda::mpi.
if(CMAKE_VERSION VERSION_LESS 3.20)
  set(memcuda_FOUND FALSE)
  set(memcuda_NOT_FOUND_MESSAGE "memcuda needs CMake 3.20 or newer.")
  return()
endif()

include(CMakeFindDependencyMacro)
find_dependency(CUDAToolkit)
include("${CMAKE_CURRENT_LIST_DIR}/memcuda-enable.cmake")
_memcuda_import("${CMAKE_CURRENT_LIST_DIR}/../../..")
