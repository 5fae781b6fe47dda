set(counted helpers/DeviceArray.h helpers/Pipeline.h helpers/Prefetch.h)
list(TRANSFORM counted PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
foreach(sample IN LISTS single_launches)
  list(APPEND counted ${PROJECT_SOURCE_DIR}/samples/${sample}/Variants.h)
endforeach()
add_custom_command(OUTPUT LineCounts.cpp
  COMMAND awk -v output=LineCounts.cpp -f ${CMAKE_CURRENT_SOURCE_DIR}/count-lines.awk ${counted}
  DEPENDS count-lines.awk ${counted}
  VERBATIM)

# The rival of the CPU kernels gets the system's g++ at its best, whatever compiles the rest.
find_program(MEMCUDA_OPENMP_COMPILER g++ REQUIRED)
add_custom_command(OUTPUT OpenMpLoops.o
  COMMAND ${MEMCUDA_OPENMP_COMPILER} -std=c++17 -O3 -march=native -fopenmp -fPIC -Wall -Wextra
          -I${PROJECT_SOURCE_DIR} "-isystem$<JOIN:${CUDAToolkit_INCLUDE_DIRS},;-isystem>"
          -MD -MF OpenMpLoops.d -c ${CMAKE_CURRENT_SOURCE_DIR}/OpenMpLoops.cpp -o OpenMpLoops.o
  DEPENDS OpenMpLoops.cpp
  DEPFILE OpenMpLoops.d
  COMMAND_EXPAND_LISTS VERBATIM)

# GCC compiles for the GPU while it links, so these loops are a library of their own.
execute_process(COMMAND ${MEMCUDA_OPENMP_COMPILER} -print-file-name=accel/nvptx-none/mkoffload
  OUTPUT_VARIABLE offload_compiler OUTPUT_STRIP_TRAILING_WHITESPACE)
set(openacc_flags -Wno-unknown-pragmas)
if(IS_ABSOLUTE ${offload_compiler})
  set(openacc_flags -fopenacc -foffload=nvptx-none -foffload-options=-lm
    -foffload-options=nvptx-none=-misa=sm_80 -fcf-protection=none -fno-stack-protector
    -Wl,-z,notext)
  # The GPU machine may have another GCC, or none.
  foreach(library libgomp.so.1 libgomp-plugin-nvptx.so.1)
    execute_process(COMMAND ${MEMCUDA_OPENMP_COMPILER} -print-file-name=${library}
      OUTPUT_VARIABLE file OUTPUT_STRIP_TRAILING_WHITESPACE)
    set_property(TARGET gpu_bundle APPEND PROPERTY MEMCUDA_PROGRAMS ${file})
  endforeach()
endif()
set(openacc_library ${CMAKE_CURRENT_BINARY_DIR}/bin/libopenacc_loops.so)
add_custom_command(OUTPUT ${openacc_library}
  COMMAND ${CMAKE_COMMAND} -E make_directory bin
  COMMAND ${MEMCUDA_OPENMP_COMPILER} -std=c++17 -O3 -shared -fPIC -Wall -Wextra ${openacc_flags}
          -I${PROJECT_SOURCE_DIR} "-isystem$<JOIN:${CUDAToolkit_INCLUDE_DIRS},;-isystem>"
          -MD -MF OpenAccLoops.d ${CMAKE_CURRENT_SOURCE_DIR}/OpenAccLoops.cpp
          -Wl,-soname,libopenacc_loops.so -o ${openacc_library}
  DEPENDS OpenAccLoops.cpp
  DEPFILE OpenAccLoops.d
  COMMAND_EXPAND_LISTS VERBATIM)
add_custom_target(openacc_loops DEPENDS ${openacc_library})
set_property(TARGET gpu_bundle APPEND PROPERTY MEMCUDA_PROGRAMS ${openacc_library})

add_library(benchmark_harness STATIC
  Contest.cpp Cores.cpp Data.cpp Filtering.cpp Limits.cpp LineCounts.cpp Main.cpp
  Measurements.cpp OpenMpLoops.o Residency.cpp Rival.cpp Sharing.cpp Split.cpp Tables.cpp Timer.cpp)
target_link_libraries(benchmark_harness PRIVATE memcuda_options)
target_include_directories(benchmark_harness SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})

memcuda_add_program(benchmark
  SOURCES Samples.cu LIBRARIES benchmark_harness
  FLAGS -I${PROJECT_SOURCE_DIR} -lgomp ${cublas_flags}
        -L${CMAKE_CURRENT_BINARY_DIR}/bin -lopenacc_loops
        -Xlinker=-rpath=${CMAKE_CURRENT_BINARY_DIR}/bin)
add_dependencies(benchmark openacc_loops)
memcuda_add_to_gpu_bundle(benchmark)

memcuda_program_file(benchmark benchmark)
memcuda_add_test(samples/benchmark/emulated
  COMMAND ${benchmark} --only memcuda --runs 1 --scale 0.001
          ${single_launches} heat breadth_first latency issuing pinning out_of_core
  ENVIRONMENT MEMCUDA_GPU=emulated)
# These run each sample dozens of times.
memcuda_add_test(samples/benchmark/split
  COMMAND ${benchmark} --only memcuda --runs 1 --scale 0.0001 split ray_tracer:light first_launch
  ENVIRONMENT MEMCUDA_GPU=emulated)
memcuda_add_test(samples/benchmark/filter
  COMMAND ${benchmark} --only memcuda --runs 1 --scale 0.0003 filter occupancy:20 occupancy:100
  ENVIRONMENT MEMCUDA_GPU=emulated)
memcuda_add_test(samples/benchmark/sharing
  COMMAND ${benchmark} --only memcuda --runs 1 --scale 0.0003 sharing:pageable
  ENVIRONMENT MEMCUDA_GPU=emulated)
memcuda_add_test(samples/benchmark/openmp
  COMMAND ${benchmark} --runs 1 --scale 0.001 openmp ENVIRONMENT MEMCUDA_GPU=none)

add_custom_target(compile_time
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/compile-time
          ${PROJECT_BINARY_DIR}/bin/memcuda ${CUDAToolkit_NVCC_EXECUTABLE} ${samples}
  DEPENDS memcuda
  USES_TERMINAL VERBATIM)
