find_package(PkgConfig REQUIRED)
pkg_check_modules(Cbc REQUIRED IMPORTED_TARGET cbc)

add_library(memcuda_warps STATIC
  BusyPeriods.cpp Command.cpp Hybrid.cpp IntegerProgram.cpp Reached.cpp Table.cpp)
target_link_libraries(memcuda_warps PUBLIC memcuda_options PRIVATE PkgConfig::Cbc)
