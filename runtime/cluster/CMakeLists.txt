# The runtime has all of the protocol. Only mpi/ knows MPI, and it is a library of its own.
target_sources(memcuda_core PRIVATE Allotments.cpp Zones.cpp)
target_sources(memcuda_runtime PRIVATE
  Membership.cpp Parcel.cpp Post.cpp RankStore.cpp Ranks.cpp Report.cpp Service.cpp)

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI 3.0 QUIET COMPONENTS C)
if(NOT MPI_C_FOUND OR NOT TARGET memcuda_metis)
  message(STATUS "Without MPI and METIS, there will be no --memcuda-mpi")
  return()
endif()

add_library(memcuda_mpi STATIC mpi/Main.cpp mpi/MpiNetwork.cpp)
target_link_libraries(memcuda_mpi PRIVATE memcuda_options memcuda_metis MPI::MPI_C)
target_compile_definitions(memcuda_mpi PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)

# For the linker, beside the library. A program gets the MPI that memcuda was built with.
set(options --wrap=main --wrap=_exit --wrap=_Exit --undefined=__wrap_main)
foreach(library IN LISTS MPI_C_LIBRARIES)
  cmake_path(GET library PARENT_PATH folder)
  list(APPEND options "\"${library}\"")
  if(NOT folder MATCHES "^/usr/lib")
    list(APPEND options "\"-rpath=${folder}\"")
  endif()
endforeach()
list(JOIN options "\n" text)
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/lib/memcuda-mpi.rsp CONTENT "${text}\n")
install(TARGETS memcuda_mpi DESTINATION lib)
install(FILES ${PROJECT_BINARY_DIR}/lib/memcuda-mpi.rsp DESTINATION lib)
