find_package(nlohmann_json 3.10 REQUIRED)
add_subdirectory(warps)

# What the tests share with the command.
add_library(memcuda_plans STATIC
  ClusterReader.cpp Fields.cpp Figures.cpp JsonFile.cpp MachineReader.cpp Optimum.cpp Options.cpp
  PartialSchedule.cpp PipelineReader.cpp PlanReader.cpp RandomProblems.cpp Validation.cpp)
target_link_libraries(memcuda_plans
  PUBLIC memcuda_options
  PRIVATE memcuda_scheduling nlohmann_json::nlohmann_json)

add_executable(memcuda-plan
  Benchmark.cpp Comparison.cpp Files.cpp FlowChart.cpp Gantt.cpp Limits.cpp Main.cpp Partitions.cpp
  Prediction.cpp Svg.cpp Table.cpp)
target_link_libraries(memcuda-plan PRIVATE memcuda_plans memcuda_warps $<TARGET_NAME_IF_EXISTS:memcuda_metis>)
set_property(SOURCE Main.cpp PROPERTY COMPILE_DEFINITIONS MEMCUDA_VERSION="${PROJECT_VERSION}")
set_target_properties(memcuda-plan PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
