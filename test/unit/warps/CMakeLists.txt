memcuda_add_unit_test(warp_tests SOURCES Exhaustive.cpp WarpsTest.cpp LIBRARIES memcuda_warps)
