target_sources(memcuda_core PRIVATE
  Board.cpp CoreLoad.cpp GpuLoad.cpp Lookout.cpp Notice.cpp Sharing.cpp Workload.cpp)
