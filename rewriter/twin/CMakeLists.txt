add_library(memcuda_ptx STATIC Ptx.cpp)
target_link_libraries(memcuda_ptx PUBLIC memcuda_clang)
