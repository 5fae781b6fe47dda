set(counted helpers/DeviceArray.h helpers/Pipeline.h helpers/Prefetch.h)
list(TRANSFORM counted PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
foreach(sample IN LISTS single_launches)
  list(APPEND counted ${PROJECT_SOURCE_DIR}/samples/${sample}/Variants.h)
endforeach()
add_custom_command(OUTPUT LineCounts.cpp
  COMMAND awk -v output=LineCounts.cpp -f ${CMAKE_CURRENT_SOURCE_DIR}/count-lines.awk ${counted}
  DEPENDS count-lines.awk ${counted}
  VERBATIM)

add_library(benchmark_harness STATIC
  Cores.cpp Data.cpp LineCounts.cpp Main.cpp Measurements.cpp Residency.cpp Tables.cpp Timer.cpp)
target_link_libraries(benchmark_harness PRIVATE memcuda_options)
target_include_directories(benchmark_harness SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})

memcuda_add_program(benchmark
  SOURCES Samples.cu LIBRARIES benchmark_harness FLAGS -I${PROJECT_SOURCE_DIR} ${cublas_flags})
memcuda_add_to_gpu_bundle(benchmark)

memcuda_program_file(benchmark benchmark)
memcuda_add_test(samples/benchmark/emulated
  COMMAND ${benchmark} --only memcuda --runs 1 --scale 0.001 ENVIRONMENT MEMCUDA_GPU=emulated)

add_custom_target(compile_time
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/compile-time
          ${PROJECT_BINARY_DIR}/bin/memcuda ${CUDAToolkit_NVCC_EXECUTABLE} ${samples}
  DEPENDS memcuda
  USES_TERMINAL VERBATIM)
