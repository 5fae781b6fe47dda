# Whole programs, built with the project's own compiler and run as tests.
include_guard(GLOBAL)

# One PTX version keeps it to one device compilation a file; other cards compile the PTX on loading.
set(MEMCUDA_PROGRAM_ARCHITECTURE "-arch=compute_75;-code=compute_75,sm_90" CACHE STRING
  "nvcc's architecture flags for the tests and samples")
set(MEMCUDA_TEST_TIMEOUT 300 CACHE STRING "Seconds after which a test program has failed")

add_custom_command(OUTPUT clang-flags.rsp
  COMMAND memcuda --memcuda-print=clang-flags -arch=sm_80 > clang-flags.rsp
  DEPENDS memcuda
  VERBATIM)
add_custom_target(memcuda_clang_flags DEPENDS clang-flags.rsp)

# memcuda_add_program(<name> [PLUGIN] [MPI] SOURCES <file>... [LIBRARIES <target>...] [FLAGS <flag>...])
#
# Adds the target <name>, which builds bin/<name> in the current build folder. The flags go to both
# the compiler and the linker. With PLUGIN, Clang is the compiler. With MPI, the same objects also
# become <name>_mpi, which has the cluster library.
function(memcuda_add_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "PLUGIN;MPI" "" "SOURCES;LIBRARIES;FLAGS")
  set(flags -O2 ${arg_FLAGS})
  if(NOT arg_FLAGS MATCHES "-std=")
    list(APPEND flags -std=c++17)
  endif()
  set(warnings -Wall -Wextra)
  if(MEMCUDA_WERROR)
    list(APPEND warnings -Werror)
  endif()
  if(arg_PLUGIN)
    set(compiler ${LLVM_TOOLS_BINARY_DIR}/clang++ @${PROJECT_BINARY_DIR}/test/clang-flags.rsp
      ${warnings})
    set(compiler_files memcuda_clang_flags memcuda_plugin)
  else()
    list(TRANSFORM warnings PREPEND -Xcompiler=)
    list(PREPEND flags ${MEMCUDA_PROGRAM_ARCHITECTURE} ${warnings})
    set(compiler memcuda)
    set(compiler_files memcuda memcuda_compiler)
  endif()

  set(objects)
  foreach(source IN LISTS arg_SOURCES)
    cmake_path(ABSOLUTE_PATH source NORMALIZE)
    cmake_path(RELATIVE_PATH source BASE_DIRECTORY ${PROJECT_SOURCE_DIR} OUTPUT_VARIABLE shown)
    string(MAKE_C_IDENTIFIER ${shown} stem)
    set(object ${CMAKE_CURRENT_BINARY_DIR}/${name}.dir/${stem}.o)
    add_custom_command(OUTPUT ${object}
      COMMAND ${CMAKE_COMMAND} -E make_directory ${name}.dir
      COMMAND ${compiler} ${flags} -MD -MF ${object}.d -c ${source} -o ${object}
      DEPENDS ${compiler_files} ${source}
      DEPFILE ${object}.d
      COMMENT "Compiling ${shown} for ${name}"
      VERBATIM)
    list(APPEND objects ${object})
  endforeach()

  memcuda_link_program(${name} "${objects}" "${arg_LIBRARIES}" "${flags}")
  if(arg_MPI AND TARGET memcuda_mpi)
    memcuda_link_program(${name}_mpi "${objects}" "${arg_LIBRARIES}" "${flags};--memcuda-mpi"
      memcuda_mpi)
    add_dependencies(${name}_mpi ${name})
  endif()
endfunction()

# Further arguments are dependencies.
function(memcuda_link_program name objects targets flags)
  set(program ${CMAKE_CURRENT_BINARY_DIR}/bin/${name})
  list(TRANSFORM targets REPLACE ".+" "$<TARGET_FILE:\\0>" OUTPUT_VARIABLE libraries)
  add_custom_command(OUTPUT ${program}
    COMMAND ${CMAKE_COMMAND} -E make_directory bin
    COMMAND memcuda ${objects} ${libraries} ${flags} -o ${program}
    DEPENDS memcuda memcuda_library ${PROJECT_BINARY_DIR}/lib/libmemcuda_runtime.a ${objects}
            ${targets} ${ARGN}
    COMMENT "Linking ${name} with memcuda"
    VERBATIM)
  add_custom_target(${name} ALL DEPENDS ${program})
  set_target_properties(${name} PROPERTIES MEMCUDA_PROGRAM ${program})
endfunction()

# The file that a target builds, be it from memcuda_add_program or from add_executable.
function(memcuda_program_file target result)
  get_target_property(program ${target} MEMCUDA_PROGRAM)
  if(NOT program)
    set(program $<TARGET_FILE:${target}>)
  endif()
  set(${result} ${program} PARENT_SCOPE)
endfunction()

# memcuda_add_test(<name> COMMAND <word>... [ENVIRONMENT <variable>=<value>...])
#
# Exit status 0 passes and 77 skips. The board is off, so that tests do not sway each other.
function(memcuda_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "COMMAND;ENVIRONMENT")
  add_test(NAME ${name} COMMAND ${arg_COMMAND})
  set_tests_properties(${name} PROPERTIES
    ENVIRONMENT "MEMCUDA_BOARD=off;${arg_ENVIRONMENT}"
    SKIP_RETURN_CODE 77 TIMEOUT ${MEMCUDA_TEST_TIMEOUT})
endfunction()

# Puts a target's program into the GPU bundle.
function(memcuda_add_to_gpu_bundle target)
  memcuda_program_file(${target} program)
  add_dependencies(gpu_bundle ${target})
  set_property(TARGET gpu_bundle APPEND PROPERTY MEMCUDA_PROGRAMS ${program})
endfunction()

# memcuda_add_gpu_test(<name> <target> [ENVIRONMENT <variable>=<value>...])
#
# A test that needs a real GPU: it is skipped without one, and it is part of the GPU bundle.
function(memcuda_add_gpu_test name target)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "ENVIRONMENT")
  set(environment MEMCUDA_GPU=cuda ${arg_ENVIRONMENT})
  memcuda_program_file(${target} program)
  memcuda_add_test(${name}
    COMMAND needs_gpu ${PROJECT_SOURCE_DIR}/test/cluster/on-ranks ${program}
    ENVIRONMENT ${environment})
  set_tests_properties(${name} PROPERTIES LABELS gpu)

  memcuda_add_to_gpu_bundle(${target})
  string(JOIN "\t" row ${name} $<PATH:GET_FILENAME,${program}> ${environment})
  set_property(TARGET gpu_bundle APPEND_STRING PROPERTY MEMCUDA_TESTS "${row}\n")
endfunction()

# memcuda_add_program_tests(<prefix> <target> [MODES <mode>...] [ENVIRONMENT <variable>=<value>...])
#
# Runs a self-checking program in each of the modes none, emulated and gpu, or in those given. The
# environment overrides a mode's own.
function(memcuda_add_program_tests prefix target)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "MODES;ENVIRONMENT")
  if(NOT arg_MODES)
    set(arg_MODES none emulated gpu)
  endif()
  memcuda_program_file(${target} program)
  set(whole MEMCUDA_CPU_SHARE=0 ${arg_ENVIRONMENT})
  set(chunked MEMCUDA_CHUNK_BYTES=64K ${whole})
  foreach(mode IN LISTS arg_MODES)
    if(mode STREQUAL "none")
      memcuda_add_test(${prefix}/none COMMAND ${program}
        ENVIRONMENT MEMCUDA_GPU=none ${arg_ENVIRONMENT})
    elseif(mode STREQUAL "emulated")
      memcuda_add_test(${prefix}/emulated COMMAND ${program}
        ENVIRONMENT MEMCUDA_GPU=emulated ${chunked})
    elseif(mode STREQUAL "gpu")
      memcuda_add_gpu_test(${prefix}/gpu ${target} ENVIRONMENT ${whole})
      memcuda_add_gpu_test(${prefix}/gpu-chunked ${target} ENVIRONMENT ${chunked})
    else()
      message(FATAL_ERROR "${prefix}: the mode '${mode}' is not one of none, emulated and gpu")
    endif()
  endforeach()
endfunction()

# memcuda_add_rank_tests(<prefix> <target> RANKS <count>... [ENVIRONMENT <variable>=<value>...])
#
# Runs <target>_mpi on each number of ranks, all of which get work: without a GPU, with emulated
# ones, and sharing a real one.
function(memcuda_add_rank_tests prefix target)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "RANKS;ENVIRONMENT")
  if(NOT TARGET memcuda_mpi)
    memcuda_add_test(${prefix}/ranks COMMAND sh -c "echo 'MPI or METIS is missing.' && exit 77")
    return()
  endif()
  memcuda_program_file(${target}_mpi program)
  foreach(ranks IN LISTS arg_RANKS)
    set(common RANKS=${ranks} MEMCUDA_RANKS=all)
    set(command ${PROJECT_SOURCE_DIR}/test/cluster/on-ranks ${program})
    memcuda_add_test(${prefix}/ranks-${ranks}/none COMMAND ${command}
      ENVIRONMENT ${common} MEMCUDA_GPU=none ${arg_ENVIRONMENT})
    memcuda_add_test(${prefix}/ranks-${ranks}/emulated COMMAND ${command}
      ENVIRONMENT ${common} MEMCUDA_GPU=emulated MEMCUDA_CPU_SHARE=0 ${arg_ENVIRONMENT})
    memcuda_add_gpu_test(${prefix}/ranks-${ranks}/gpu ${target}_mpi
      ENVIRONMENT ${common} MEMCUDA_CPU_SHARE=0 ${arg_ENVIRONMENT})
  endforeach()
endfunction()

# memcuda_add_gpus_tests(<prefix> <target> GPUS <count>... [ENVIRONMENT <variable>=<value>...])
#
# The same for emulated GPUs in one process, and for logical ones on a real card.
function(memcuda_add_gpus_tests prefix target)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "GPUS;ENVIRONMENT")
  memcuda_program_file(${target} program)
  foreach(gpus IN LISTS arg_GPUS)
    memcuda_add_test(${prefix}/gpus-${gpus}/emulated COMMAND ${program}
      ENVIRONMENT MEMCUDA_GPU=emulated:${gpus} MEMCUDA_CPU_SHARE=0 ${arg_ENVIRONMENT})
    memcuda_add_gpu_test(${prefix}/gpus-${gpus}/gpu ${target}
      ENVIRONMENT MEMCUDA_GPU=cuda:${gpus} MEMCUDA_CPU_SHARE=0 ${arg_ENVIRONMENT})
  endforeach()
endfunction()
