add_library(memcuda_twin_plugin MODULE Plugin.cpp TwinPass.cpp)
target_include_directories(memcuda_twin_plugin SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
target_link_libraries(memcuda_twin_plugin PRIVATE memcuda_options LLVM)
set_target_properties(memcuda_twin_plugin PROPERTIES PREFIX "" OUTPUT_NAME memcuda-twin)
