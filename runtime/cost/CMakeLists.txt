target_sources(memcuda_runtime PRIVATE Correction.cpp Costs.cpp Model.cpp)
