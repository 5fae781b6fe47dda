memcuda_add_unit_test(scheduling_tests
  SOURCES AlgorithmsTest.cpp ClusterSimulation.cpp PartitionTest.cpp PlanFileTest.cpp
          SpreadJobsTest.cpp SpreadModelTest.cpp SpreadTest.cpp ValidationTest.cpp
  LIBRARIES memcuda_plans)
if(TARGET memcuda_metis)
  target_sources(scheduling_tests PRIVATE MetisTest.cpp)
  target_link_libraries(scheduling_tests PRIVATE memcuda_metis)
endif()
