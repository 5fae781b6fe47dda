memcuda_add_unit_test(scheduling_tests
  SOURCES AlgorithmsTest.cpp PartitionTest.cpp PlanFileTest.cpp ValidationTest.cpp
  LIBRARIES memcuda_plans)
