add_library(costs_harness STATIC Fit.cpp Judgement.cpp Main.cpp Measurements.cpp Timing.cpp)
target_link_libraries(costs_harness PRIVATE memcuda_options memcuda_cost)
target_include_directories(costs_harness SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})

memcuda_add_program(costs SOURCES Fitting.cu HeldOut.cu LIBRARIES costs_harness)
memcuda_add_to_gpu_bundle(costs)
