# Pure code, which memcuda-plan shares with the runtime.
add_library(memcuda_scheduling OBJECT
  Calendar.cpp Draft.cpp EarliestFinish.cpp Graph.cpp ListScheduling.cpp LowerBound.cpp Partition.cpp
  PlanFile.cpp Staging.cpp Traffic.cpp
  spread/Candidates.cpp spread/Devices.cpp spread/Estimates.cpp spread/JobRun.cpp spread/Jobs.cpp
  spread/Layout.cpp spread/Model.cpp spread/NodeShares.cpp spread/Nodes.cpp spread/Pipelines.cpp
  spread/Refining.cpp spread/Routes.cpp spread/Stages.cpp spread/Turns.cpp
  two/Annealing.cpp two/Balancing.cpp two/Sides.cpp two/Trials.cpp two/TwoProcessors.cpp)
target_link_libraries(memcuda_scheduling PUBLIC memcuda_options PRIVATE nlohmann_json::nlohmann_json)
target_link_libraries(memcuda_runtime PRIVATE memcuda_scheduling)

# Only the header is needed here. The library is loaded where a program finds it.
find_path(METIS_INCLUDE_DIR metis.h)
if(METIS_INCLUDE_DIR)
  add_library(memcuda_metis OBJECT ../cluster/Metis.cpp)
  target_include_directories(memcuda_metis SYSTEM PRIVATE ${METIS_INCLUDE_DIR})
  target_compile_definitions(memcuda_metis INTERFACE MEMCUDA_HAS_METIS)
  target_link_libraries(memcuda_metis PUBLIC memcuda_options ${CMAKE_DL_LIBS})
endif()
