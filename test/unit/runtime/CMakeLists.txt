memcuda_add_unit_test(runtime_tests
  SOURCES BoardTest.cpp DependenciesTest.cpp ExecutorTest.cpp MemoryTest.cpp PlannerTest.cpp
          SettingsTest.cpp SharingTest.cpp SplitTest.cpp SpreadTest.cpp TraceTest.cpp TuningTest.cpp
  LIBRARIES memcuda_abi memcuda_core)
