memcuda_add_unit_test(runtime_tests
  SOURCES DependenciesTest.cpp
          ExecutorTest.cpp MemoryTest.cpp PlannerTest.cpp SettingsTest.cpp SplitTest.cpp
          TraceTest.cpp
  LIBRARIES memcuda_abi memcuda_core)
