target_sources(memcuda_core PRIVATE Dependencies.cpp Escort.cpp)
target_sources(memcuda_runtime PRIVATE
  CpuSide.cpp Delegation.cpp Description.cpp Dispatcher.cpp Driver.cpp Failures.cpp GpuSide.cpp Graph.cpp Holdings.cpp
  Lanes.cpp Placement.cpp RankSide.cpp Recording.cpp Region.cpp
  Sides.cpp Sketch.cpp StageSide.cpp StageThread.cpp
  Tasks.cpp Transfers.cpp)
