target_sources(memcuda_runtime PRIVATE Check.cpp)
