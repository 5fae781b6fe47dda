target_sources(memcuda_runtime PRIVATE
  AddressMap.cpp Allocation.cpp Copies.cpp CopyRequest.cpp Devices.cpp Errors.cpp Events.cpp
  Functions.cpp Pointers.cpp Pools.cpp Properties.cpp Streams.cpp Symbols.cpp)

# Programs are linked with -Wl,@memcuda-wrap.rsp.
set(wrap_list ${PROJECT_BINARY_DIR}/lib/memcuda-wrap.rsp)
set(wrap_script ${CMAKE_CURRENT_SOURCE_DIR}/WriteWrapList.cmake)
add_custom_command(OUTPUT ${wrap_list}
  COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} -DLIBRARY=$<TARGET_FILE:memcuda_runtime>
          -DOUTPUT=${wrap_list} -P ${wrap_script}
  DEPENDS memcuda_runtime ${wrap_script}
  COMMENT "Listing the wrapped CUDA calls"
  VERBATIM)
add_custom_target(memcuda_wrap_list ALL DEPENDS ${wrap_list})
