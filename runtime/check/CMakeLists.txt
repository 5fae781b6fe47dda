target_sources(memcuda_runtime PRIVATE
  ByteFlags.cpp Check.cpp CheckedRun.cpp DirectiveCheck.cpp FileCalls.cpp Findings.cpp
  FootprintCheck.cpp Heap.cpp Instruction.cpp KeptData.cpp LaunchCheck.cpp Program.cpp
  Promises.cpp Shadow.cpp Watch.cpp)
