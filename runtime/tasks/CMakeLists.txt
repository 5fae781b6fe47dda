target_sources(memcuda_core PRIVATE Dependencies.cpp Escort.cpp)
target_sources(memcuda_runtime PRIVATE
  CpuSide.cpp Description.cpp Dispatcher.cpp Driver.cpp Failures.cpp GpuSide.cpp Graph.cpp Holdings.cpp
  Lanes.cpp Placement.cpp Recording.cpp Region.cpp Sketch.cpp StageSide.cpp StageThread.cpp
  Tasks.cpp Transfers.cpp)
