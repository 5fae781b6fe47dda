find_package(GTest REQUIRED)

# memcuda_add_unit_test(<name> SOURCES <file>... LIBRARIES <target>...)
function(memcuda_add_unit_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES} GTest::gmock_main)
  add_test(NAME unit/${name} COMMAND ${name} --gtest_brief=1)
endfunction()

add_subdirectory(cpu)
add_subdirectory(runtime)
add_subdirectory(compiler)
add_subdirectory(footprint)
