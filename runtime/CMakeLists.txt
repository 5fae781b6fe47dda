add_library(memcuda_runtime STATIC abi/KernelTable.cpp)
target_link_libraries(memcuda_runtime PUBLIC memcuda_options Threads::Threads)
target_include_directories(memcuda_runtime SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
add_subdirectory(calls)
