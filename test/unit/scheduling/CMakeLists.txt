memcuda_add_unit_test(scheduling_tests
  SOURCES AlgorithmsTest.cpp PlanFileTest.cpp ValidationTest.cpp
  LIBRARIES memcuda_plans)
