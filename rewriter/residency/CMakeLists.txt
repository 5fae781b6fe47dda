target_sources(memcuda_emission PRIVATE
  Announcements.cpp
  Effects.cpp
  Guards.cpp
  HostLoops.cpp
  LibraryCalls.cpp
  Places.cpp
  Program.cpp
  Remarks.cpp
  Scanner.cpp
  SourceText.cpp
  Sparing.cpp
  Stays.cpp
  Unasked.cpp
  Units.cpp
  Variables.cpp)
