add_executable(needs_gpu NeedsGpu.cpp)
target_link_libraries(needs_gpu PRIVATE memcuda_options ${CMAKE_DL_LIBS})

# The bundle runs the GPU tests and the benchmark on a machine with a driver and cuBLAS. Its
# contents are collected in the target's properties, by the functions in Programs.cmake.
set(bundle ${PROJECT_BINARY_DIR}/gpu-bundle)
set(programs "$<GENEX_EVAL:$<TARGET_PROPERTY:gpu_bundle,MEMCUDA_PROGRAMS>>")
file(GENERATE OUTPUT tests.tsv CONTENT "$<GENEX_EVAL:$<TARGET_PROPERTY:gpu_bundle,MEMCUDA_TESTS>>")
add_custom_target(gpu_bundle
  COMMAND ${CMAKE_COMMAND} -E rm -rf ${bundle}
  COMMAND install --strip -D -t ${bundle}/bin "$<REMOVE_DUPLICATES:${programs}>"
  COMMAND ${CMAKE_COMMAND} -E copy ${CMAKE_CURRENT_SOURCE_DIR}/run tests.tsv
          ${PROJECT_SOURCE_DIR}/test/cluster/on-ranks ${bundle}
  COMMENT "Filling ${bundle}"
  COMMAND_EXPAND_LISTS VERBATIM)
memcuda_add_to_gpu_bundle(needs_gpu)
