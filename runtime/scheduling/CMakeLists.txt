# Pure code, which memcuda-plan shares with the runtime.
add_library(memcuda_scheduling OBJECT
  Calendar.cpp Draft.cpp EarliestFinish.cpp Graph.cpp ListScheduling.cpp LowerBound.cpp Partition.cpp
  PlanFile.cpp Staging.cpp Traffic.cpp
  two/Annealing.cpp two/Balancing.cpp two/Sides.cpp two/Trials.cpp two/TwoProcessors.cpp)
target_link_libraries(memcuda_scheduling PUBLIC memcuda_options PRIVATE nlohmann_json::nlohmann_json)
target_link_libraries(memcuda_runtime PRIVATE memcuda_scheduling)
