include(${PROJECT_SOURCE_DIR}/test/Programs.cmake)

set(samples
  vector_add black_scholes series grid_stride_add convolution matrix_product sparse_product)
foreach(sample IN LISTS samples)
  memcuda_add_program(${sample} SOURCES ${sample}/Main.cu)
  memcuda_add_program_tests(samples/${sample} ${sample})
endforeach()

add_subdirectory(bench)
