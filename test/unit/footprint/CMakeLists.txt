memcuda_add_unit_test(footprint_tests
  SOURCES Compile.cpp CostTest.cpp FormsTest.cpp Launch.cpp PointersTest.cpp PropertyTest.cpp
          RandomKernel.cpp SetsTest.cpp
  LIBRARIES memcuda_accesses memcuda_abi memcuda_core memcuda_cost random_syntax)
