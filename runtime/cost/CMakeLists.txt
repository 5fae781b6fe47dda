# The model is pure. The program that fits it has a copy, since the runtime exports none of it.
add_library(memcuda_cost OBJECT
  Correction.cpp Features.cpp Fitted.cpp Model.cpp Samples.cpp SiteCosts.cpp)
target_link_libraries(memcuda_cost PUBLIC memcuda_options)

target_sources(memcuda_runtime PRIVATE Costs.cpp)
target_link_libraries(memcuda_runtime PRIVATE memcuda_cost)
