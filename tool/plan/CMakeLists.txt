# What the tests share with the command.
add_library(memcuda_planning STATIC RandomProblems.cpp Validation.cpp)
target_link_libraries(memcuda_planning PUBLIC memcuda_options PRIVATE memcuda_scheduling)
