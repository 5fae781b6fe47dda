target_sources(memcuda_core PRIVATE Shares.cpp)
target_sources(memcuda_runtime PRIVATE
  Flags.cpp Gpus.cpp Parts.cpp PartsRun.cpp Policy.cpp SpreadLaunch.cpp Variables.cpp)
