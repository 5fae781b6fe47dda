cmake_policy(VERSION 3.20...3.25)

# Defines the targets for the tree in <root>, which need not have been built yet.
function(_memcuda_import root)
  if(TARGET memcuda::runtime)
    return()
  endif()
  get_filename_component(root "${root}" REALPATH)
  add_executable(memcuda::memcuda IMPORTED GLOBAL)
  set_target_properties(memcuda::memcuda PROPERTIES IMPORTED_LOCATION "${root}/bin/memcuda")

  set(is_shared "$<STREQUAL:$<UPPER_CASE:$<TARGET_PROPERTY:CUDA_RUNTIME_LIBRARY>>,SHARED>")
  add_library(memcuda::runtime INTERFACE IMPORTED GLOBAL)
  target_include_directories(memcuda::runtime INTERFACE "${root}/include")
  target_link_libraries(memcuda::runtime INTERFACE
    "${root}/lib/libmemcuda_pinned.a" "${root}/lib/libmemcuda_runtime.a"
    "$<IF:${is_shared},CUDA::cudart,CUDA::cudart_static>" stdc++ m)
  string(REPLACE "," "$<COMMA>" options "${root}/lib/memcuda-wrap.rsp")
  target_link_options(memcuda::runtime INTERFACE "$<HOST_LINK:--for-linker=@${options}>")

  # These come before the objects, and the response file has the linker ask for the archive.
  add_library(memcuda::mpi INTERFACE IMPORTED GLOBAL)
  string(REPLACE "," "$<COMMA>" folder "${root}/lib")
  target_link_options(memcuda::mpi INTERFACE
    "$<HOST_LINK:--for-linker=${folder}/libmemcuda_mpi.a>"
    "$<HOST_LINK:--for-linker=@${folder}/memcuda-mpi.rsp>")
  target_link_libraries(memcuda::mpi INTERFACE memcuda::runtime)
endfunction()

# memcuda_enable(<target> [AUTO] [REPORT] [MPI])
#
# Compiles the target's CUDA, C++ and C files through memcuda, and links the runtime.
function(memcuda_enable target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "AUTO;REPORT;MPI" "" "")
  if(arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR
      "memcuda_enable takes one target, then AUTO, REPORT or MPI, but not '${arg_UNPARSED_ARGUMENTS}'.")
  endif()
  if(NOT TARGET ${target})
    message(FATAL_ERROR "memcuda_enable: there is no target '${target}'. Add it first.")
  endif()
  get_target_property(aliased ${target} ALIASED_TARGET)
  if(aliased)
    set(target ${aliased})
  endif()
  _memcuda_has_sources(${target} has_sources)
  if(NOT has_sources)
    message(FATAL_ERROR
      "memcuda_enable: this project compiles nothing for '${target}'. Enable the targets that use it.")
  endif()

  get_target_property(launcher memcuda::memcuda IMPORTED_LOCATION)
  if(arg_AUTO)
    list(APPEND launcher --memcuda-auto)
  endif()
  if(arg_REPORT)
    list(APPEND launcher --memcuda-report)
  endif()
  # A cache such as ccache would hand memcuda preprocessed text, so its place is taken.
  foreach(language CUDA CXX C)
    set_property(TARGET ${target} PROPERTY ${language}_COMPILER_LAUNCHER ${launcher})
  endforeach()

  # target_link_libraries would clash with the project's own calls, with keywords or without.
  set_property(TARGET ${target} APPEND PROPERTY LINK_LIBRARIES memcuda::runtime)
  get_target_property(type ${target} TYPE)
  # Only a program has a main to put the cluster's start before.
  if(arg_MPI AND type STREQUAL "EXECUTABLE")
    set_property(TARGET ${target} APPEND PROPERTY LINK_LIBRARIES memcuda::mpi)
  endif()
  if(type MATCHES "^(STATIC|OBJECT)_LIBRARY$")
    set_property(TARGET ${target} APPEND PROPERTY
      INTERFACE_LINK_LIBRARIES $<LINK_ONLY:memcuda::runtime>)
  endif()
endfunction()

function(_memcuda_has_sources target result)
  get_target_property(type ${target} TYPE)
  get_target_property(is_imported ${target} IMPORTED)
  if(is_imported OR type MATCHES "^(INTERFACE_LIBRARY|UTILITY)$")
    set(${result} FALSE PARENT_SCOPE)
  else()
    set(${result} TRUE PARENT_SCOPE)
  endif()
endfunction()

# Enables the targets of a folder and of those below it.
function(_memcuda_enable_folder folder)
  get_directory_property(targets DIRECTORY "${folder}" BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    _memcuda_has_sources(${target} has_sources)
    get_target_property(libraries ${target} LINK_LIBRARIES)
    if(has_sources AND NOT "memcuda::runtime" IN_LIST libraries)
      memcuda_enable(${target} ${ARGN})
    endif()
  endforeach()
  get_directory_property(children DIRECTORY "${folder}" SUBDIRECTORIES)
  foreach(child IN LISTS children)
    _memcuda_enable_folder("${child}" ${ARGN})
  endforeach()
endfunction()
