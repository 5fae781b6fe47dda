target_sources(memcuda_core PRIVATE Shapes.cpp Tournament.cpp Tuner.cpp)
