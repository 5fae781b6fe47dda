include(${PROJECT_SOURCE_DIR}/test/Programs.cmake)

# Each of these makes one large launch. The others filter it, or keep data on the GPU.
set(single_launches
  vector_add black_scholes series grid_stride_add convolution matrix_product sparse_product
  mandelbrot histogram reduction tiled_product)
set(samples ${single_launches} sparse_image heat breadth_first)
foreach(sample IN LISTS samples)
  memcuda_add_program(${sample} SOURCES ${sample}/Main.cu)
  memcuda_add_program_tests(samples/${sample} ${sample})
endforeach()

memcuda_add_program(tutorial SOURCES tutorial/Main.cpp tutorial/Kept.cu)
memcuda_add_program_tests(samples/tutorial tutorial)
memcuda_add_program(tutorial_by_hand SOURCES tutorial/Main.cpp tutorial/ByHand.cu
  FLAGS --memcuda-auto)
memcuda_add_program_tests(samples/tutorial/by-hand tutorial_by_hand)

# Linked statically, so that the bundle needs no further package.
find_library(MEMCUDA_STB_LIBRARY libstb.a REQUIRED)
add_library(stb STATIC IMPORTED)
set_target_properties(stb PROPERTIES IMPORTED_LOCATION ${MEMCUDA_STB_LIBRARY})
memcuda_add_program(ray_tracer SOURCES ray_tracer/Main.cu LIBRARIES stb)
memcuda_add_program_tests(samples/ray_tracer ray_tracer)
memcuda_program_file(ray_tracer ray_tracer)
memcuda_add_test(samples/ray_tracer/options
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/ray_tracer/test-options ${ray_tracer}
  ENVIRONMENT MEMCUDA_GPU=emulated MEMCUDA_CPU_SHARE=0.4)
list(APPEND samples ray_tracer)

memcuda_add_program(marching_cubes SOURCES marching_cubes/Main.cu)
memcuda_add_program_tests(samples/marching_cubes marching_cubes MODES none gpu)
memcuda_program_file(marching_cubes marching_cubes)
memcuda_add_test(samples/marching_cubes/emulated
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/marching_cubes/test-program ${marching_cubes}
  ENVIRONMENT MEMCUDA_GPU=emulated MEMCUDA_CPU_SHARE=0)
list(APPEND samples marching_cubes)

memcuda_add_program(texture SOURCES texture/Main.cu)
memcuda_add_gpu_test(samples/texture/gpu texture)
list(APPEND samples texture)

find_file(MEMCUDA_CUBLAS_HEADER cublas_v2.h PATHS ${CUDAToolkit_INCLUDE_DIRS} NO_DEFAULT_PATH)
if(TARGET CUDA::cublas AND MEMCUDA_CUBLAS_HEADER)
  # The second folder is for the bundle, on a machine whose toolkit has the usual name.
  set(cublas_flags -DHAS_CUBLAS -lcublas
    -Xlinker=-rpath=${CUDAToolkit_LIBRARY_DIR}:/usr/local/cuda/lib64)
  memcuda_add_program(conjugate_gradient SOURCES conjugate_gradient/Main.cu FLAGS ${cublas_flags})
  memcuda_add_gpu_test(samples/conjugate_gradient/gpu conjugate_gradient)
  list(APPEND samples conjugate_gradient)
else()
  memcuda_add_test(samples/conjugate_gradient/gpu
    COMMAND sh -c "echo 'The CUDA Toolkit here has no cuBLAS.' && exit 77")
endif()

memcuda_add_program(denoise MPI SOURCES denoise/Main.cu)
memcuda_add_program_tests(samples/denoise denoise)
memcuda_add_rank_tests(samples/denoise denoise RANKS 4)

add_subdirectory(bench)
add_subdirectory(task_graph)
add_subdirectory(costs)
add_subdirectory(media)
