find_package(nlohmann_json 3.10 REQUIRED)

# The parts that need no CUDA. The compiler shares the first, and tests use both on their own.
add_library(memcuda_abi OBJECT abi/KernelTable.cpp)
target_link_libraries(memcuda_abi PUBLIC memcuda_options)

add_library(memcuda_core OBJECT
  devices/BlockList.cpp devices/EmulatedGpu.cpp devices/Injection.cpp devices/Kernel.cpp
  executor/Executor.cpp executor/Job.cpp executor/PlanRun.cpp executor/Station.cpp
  executor/Streams.cpp executor/Workers.cpp
  filter/Filter.cpp filter/FilteredPass.cpp filter/KeptSurvivors.cpp
  footprint/BlockSet.cpp footprint/ByteSet.cpp footprint/Case.cpp footprint/CaseArithmetic.cpp
  footprint/CaseBlocks.cpp footprint/CaseLoops.cpp footprint/CodeFootprint.cpp footprint/Derive.cpp
  footprint/Folding.cpp footprint/Footprint.cpp footprint/Image.cpp footprint/LinearSystem.cpp
  footprint/Pattern.cpp footprint/Stamps.cpp
  launch/Passes.cpp
  memory/DevicePool.cpp memory/Directory.cpp memory/HostMemory.cpp memory/InitialValue.cpp
  memory/Mirror.cpp memory/Nodes.cpp memory/RangeLock.cpp
  planning/BandPlanner.cpp planning/Bundling.cpp planning/Chunks.cpp planning/Company.cpp
  planning/Counting.cpp planning/Layout.cpp planning/Moves.cpp planning/Packing.cpp
  planning/Pipeline.cpp planning/Planner.cpp
  split/CpuTeam.cpp split/Dealer.cpp split/History.cpp split/Reductions.cpp
  support/Cores.cpp support/Process.cpp support/Sections.cpp support/Settings.cpp support/Sites.cpp)
target_link_libraries(memcuda_core PUBLIC memcuda_options Threads::Threads)
# Instantiating their containers takes longer than the rest of a file, in the build and in clang-tidy.
target_precompile_headers(memcuda_core PRIVATE
  <algorithm> <chrono> <list> <set> <thread> executor/Executor.h memory/RangeMap.h planning/Planner.h
  support/Failure.h support/Settings.h support/Text.h)

# Machine code for each major architecture, and PTX for newer ones.
set(helpers ${CMAKE_CURRENT_BINARY_DIR}/CudaHelpers.o)
add_custom_command(OUTPUT ${helpers}
  COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -c -O2 -std=c++17 -arch=all-major -Xcompiler -fPIC
          -Wno-deprecated-gpu-targets -I${PROJECT_SOURCE_DIR}
          ${CMAKE_CURRENT_SOURCE_DIR}/devices/CudaHelpers.cu -o ${helpers}
  DEPENDS devices/CudaHelpers.cu devices/CudaHelpers.h devices/Rows.h
  VERBATIM)

add_library(memcuda_runtime STATIC
  calls/Hooks.cpp calls/Kernels.cpp
  devices/CudaClock.cpp devices/CudaDriver.cpp devices/CudaGpu.cpp devices/CudaQueue.cpp
  devices/CudaReplay.cpp devices/CudaSpeeds.cpp ${helpers}
  launch/Analysis.cpp launch/Arguments.cpp launch/Balancer.cpp launch/BorrowedVariables.cpp
  launch/Checks.cpp launch/Clauses.cpp launch/ConstantMemory.cpp launch/CudaEnd.cpp
  launch/CudaStart.cpp launch/InPlace.cpp launch/Launch.cpp launch/LaunchCache.cpp
  launch/LaunchLoad.cpp launch/Machine.cpp launch/OnCpu.cpp launch/OnGpu.cpp launch/PinnedRoutes.cpp
  launch/Prepared.cpp launch/Registry.cpp launch/Resident.cpp launch/Survivors.cpp launch/Tiny.cpp
  launch/Widening.cpp
  support/Placement.cpp support/Statistics.cpp)
target_link_libraries(memcuda_runtime
  PUBLIC memcuda_options Threads::Threads
  PRIVATE memcuda_abi memcuda_core nlohmann_json::nlohmann_json)
target_include_directories(memcuda_runtime SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
target_precompile_headers(memcuda_runtime REUSE_FROM memcuda_core)
# linking/ makes the library that programs get from this one.
set_target_properties(memcuda_runtime PROPERTIES
  OUTPUT_NAME memcuda_parts ARCHIVE_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

file(GLOB headers CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} include/memcuda/*.h)
foreach(header IN LISTS headers)
  configure_file(${header} ${PROJECT_BINARY_DIR}/${header} COPYONLY)
endforeach()

add_subdirectory(calls)
add_subdirectory(check)
add_subdirectory(cost)
add_subdirectory(cpu)
add_subdirectory(linking)
add_subdirectory(pinned)
add_subdirectory(pipeline)
add_subdirectory(predicates)
add_subdirectory(residency)
add_subdirectory(scheduling)
add_subdirectory(cluster)
add_subdirectory(sharing)
add_subdirectory(spread)
add_subdirectory(tasks)
add_subdirectory(trace)
add_subdirectory(tuning)
