# Each .cu file here is a program that exits 0 when it passes and 77 when it cannot run. Comment
# lines at its top say how it differs from the others:
#
#   // FLAGS: -rdc=true                     compiler and linker flags
#   // SOURCES: parts/kernels.cu            more files, from a subfolder
#   // ENVIRONMENT: MEMCUDA_GPU_MEMORY=4M   variables for every run
#   // MODES: emulated gpu                  where it runs, out of none, emulated and gpu
#   // VARIANTS: MEMCUDA_CPU_ISA=avx2       one more run without a GPU for each of these
#   // SHARES: 0.4 1                        more runs on either GPU, with these shares for the CPU
#   // GPUS: 2 4                            more runs with that many GPUs in the process
#   // RANKS: 1 4                           more runs on that many MPI ranks

function(read_setting file key result)
  file(STRINGS ${file} lines REGEX "^// ${key}:")
  list(TRANSFORM lines REPLACE "^// ${key}:" "")
  list(JOIN lines " " text)
  separate_arguments(words UNIX_COMMAND "${text}")
  set(${result} ${words} PARENT_SCOPE)
endfunction()

file(GLOB programs CONFIGURE_DEPENDS *.cu)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${programs})
foreach(file IN LISTS programs)
  cmake_path(GET file STEM name)
  read_setting(${file} FLAGS flags)
  read_setting(${file} SOURCES sources)
  read_setting(${file} ENVIRONMENT environment)
  read_setting(${file} MODES modes)
  read_setting(${file} RANKS ranks)
  set(mpi)
  if(ranks)
    set(mpi MPI)
  endif()
  memcuda_add_program(${name} ${mpi} SOURCES ${file} ${sources} FLAGS ${flags})
  if(ranks)
    memcuda_add_rank_tests(programs/${name} ${name} RANKS ${ranks} ENVIRONMENT ${environment})
  endif()
  read_setting(${file} GPUS gpus)
  memcuda_add_gpus_tests(programs/${name} ${name} GPUS ${gpus} ENVIRONMENT ${environment})
  memcuda_add_program_tests(programs/${name} ${name} MODES ${modes} ENVIRONMENT ${environment})
  read_setting(${file} VARIANTS variants)
  foreach(variant IN LISTS variants)
    memcuda_add_program_tests(programs/${name}/${variant} ${name}
      MODES none ENVIRONMENT ${environment} ${variant})
  endforeach()
  read_setting(${file} SHARES shares)
  foreach(share IN LISTS shares)
    memcuda_add_program_tests(programs/${name}/share-${share} ${name}
      MODES emulated gpu ENVIRONMENT ${environment} MEMCUDA_CPU_SHARE=${share})
  endforeach()
endforeach()

memcuda_add_gpu_test(programs/scale/gpu scale ENVIRONMENT MEMCUDA_CPU_SHARE=0)
memcuda_add_gpu_test(programs/faults_injected/gpu faults_injected
  ENVIRONMENT MEMCUDA_CPU_SHARE=0 MEMCUDA_CHUNK_BYTES=64K)

# The contract's own cases once more, compiled by Clang with the plugin.
foreach(case data_time_steps filter_sparse launch_aliases launch_cpp_forms launch_exact_bounds
             launch_indirect launch_partial_write pipeline_frames split_reduction tasks_diamond)
  memcuda_add_program(plugin_${case} PLUGIN SOURCES ${case}.cu)
  memcuda_add_program_tests(plugin/${case} plugin_${case})
  memcuda_add_program_tests(plugin/${case}/share-0.4 plugin_${case}
    MODES emulated gpu ENVIRONMENT MEMCUDA_CPU_SHARE=0.4)
endforeach()

add_library(nvtx_tool MODULE parts/nvtx_tool.cpp)
target_include_directories(nvtx_tool SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(nvtx_tool PRIVATE memcuda_options)
memcuda_program_file(trace_reports program)
memcuda_add_test(programs/trace_reports/nvtx COMMAND ${program} nvtx $<TARGET_FILE:nvtx_tool>
  ENVIRONMENT MEMCUDA_GPU=emulated)
