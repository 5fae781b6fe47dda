# The parts that know nvcc but not Clang, which tests use on their own.
add_library(memcuda_nvcc STATIC
  Command.cpp Dependencies.cpp Files.cpp NvccPlan.cpp Options.cpp Preprocessed.cpp)
target_link_libraries(memcuda_nvcc PUBLIC memcuda_clang)
target_compile_definitions(memcuda_nvcc PRIVATE MEMCUDA_NVCC="${CUDAToolkit_NVCC_EXECUTABLE}")

add_executable(memcuda Driver.cpp FileBuild.cpp Main.cpp PlainFile.cpp Rewriting.cpp)
target_link_libraries(memcuda PRIVATE memcuda_emission memcuda_nvcc memcuda_unit)
target_compile_definitions(memcuda PRIVATE MEMCUDA_CUDA_LIBRARY_DIR="${CUDAToolkit_LIBRARY_DIR}")
set_target_properties(memcuda PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
