target_sources(memcuda_runtime PRIVATE Maths.cpp Printf.cpp Rounding.cpp)
