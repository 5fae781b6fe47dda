memcuda_add_unit_test(cpu_tests
  SOURCES CpuModuleTest.cpp InstructionTest.cpp PrintfTest.cpp
  LIBRARIES memcuda_cpu memcuda_runtime)
