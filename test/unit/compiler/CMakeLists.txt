memcuda_add_unit_test(compiler_tests
  SOURCES DriverTest.cpp GpuCodeTest.cpp
  LIBRARIES memcuda_nvcc memcuda_unit)
