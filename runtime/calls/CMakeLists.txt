target_sources(memcuda_runtime PRIVATE
  AddressMap.cpp Allocation.cpp Copies.cpp CopyRequest.cpp Devices.cpp Errors.cpp Events.cpp
  Functions.cpp Graphs.cpp Pointers.cpp Pools.cpp Properties.cpp Streams.cpp Symbols.cpp)
