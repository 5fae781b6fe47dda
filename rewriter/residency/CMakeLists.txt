target_sources(memcuda_emission PRIVATE Unasked.cpp)
