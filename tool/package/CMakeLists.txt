# What `cmake --install` and CPack put in place. Every file finds the others from where it lies, so
# the tree can be moved, and the build folder serves as one too.
include(CMakePackageConfigHelpers)

set(package ${PROJECT_BINARY_DIR}/lib/cmake/memcuda)
foreach(file memcuda-config.cmake memcuda-enable.cmake enable-all.cmake)
  configure_file(${file} ${package}/${file} COPYONLY)
endforeach()
write_basic_package_version_file(${package}/memcuda-config-version.cmake
  COMPATIBILITY AnyNewerVersion)

cmake_path(GET CUDA_cudart_static_LIBRARY PARENT_PATH cuda_libraries)
list(GET CUDAToolkit_INCLUDE_DIRS 0 cuda_headers)
configure_file(memcuda.pc.in ${PROJECT_BINARY_DIR}/lib/pkgconfig/memcuda.pc @ONLY)
foreach(page memcuda.1 memcuda-plan.1)
  configure_file(${page}.in ${PROJECT_BINARY_DIR}/share/man/man1/${page} @ONLY)
endforeach()

set_target_properties(memcuda_compiler memcuda_plugin PROPERTIES INSTALL_RPATH ${LLVM_LIBRARY_DIR})
install(TARGETS memcuda memcuda-plan DESTINATION bin)
install(TARGETS memcuda_compiler memcuda_plugin DESTINATION lib)
install(FILES
  ${PROJECT_BINARY_DIR}/lib/libmemcuda_pinned.a ${PROJECT_BINARY_DIR}/lib/libmemcuda_runtime.a
  ${PROJECT_BINARY_DIR}/lib/memcuda-wrap.rsp
  DESTINATION lib)
install(DIRECTORY ${PROJECT_BINARY_DIR}/lib/cmake ${PROJECT_BINARY_DIR}/lib/pkgconfig DESTINATION lib)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/runtime/include ${PROJECT_BINARY_DIR}/share DESTINATION .)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs DESTINATION share/doc/memcuda)
install(FILES ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/LICENSE
  DESTINATION share/doc/memcuda)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The memcuda maintainers" CACHE STRING "The package's Maintainer field")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "g++ (>= 4:12), libclang-common-${LLVM_VERSION_MAJOR}-dev")
# A toolkit may also come from NVIDIA's installer or from conda.
set(CPACK_DEBIAN_PACKAGE_SUGGESTS
  "cuda-toolkit-${CUDAToolkit_VERSION_MAJOR}, clang-${LLVM_VERSION_MAJOR}, libopenmpi-dev, libmetis5")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
  "Kernels take ordinary host pointers. memcuda works out what each block touches,
pipelines the transfers, and splits the grid between the CPU and the GPU.
This build is for the CUDA Toolkit ${CUDAToolkit_VERSION_MAJOR}.")
include(CPack)
