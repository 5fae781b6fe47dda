target_sources(memcuda_runtime PRIVATE
  Copying.cpp DeviceUse.cpp Directives.cpp DistributedCopy.cpp Errors.cpp Exit.cpp Ledger.cpp Outstanding.cpp
  Residence.cpp Residency.cpp Stay.cpp StoreMemory.cpp StorePeers.cpp StoreTransfers.cpp)
