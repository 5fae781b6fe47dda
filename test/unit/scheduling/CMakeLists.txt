memcuda_add_unit_test(scheduling_tests
  SOURCES AlgorithmsTest.cpp
  LIBRARIES memcuda_plans)
