memcuda_add_program(media MPI SOURCES Check.cu)
memcuda_add_rank_tests(samples/media media RANKS 1 2 3 4)
memcuda_add_gpus_tests(samples/media media GPUS 2 4)
memcuda_add_program_tests(samples/media media)
foreach(share 0.4 auto)
  memcuda_add_program_tests(samples/media/share-${share} media
    MODES emulated gpu ENVIRONMENT MEMCUDA_CPU_SHARE=${share})
endforeach()

find_library(MEMCUDA_SNDFILE_LIBRARY sndfile REQUIRED)
add_library(sndfile SHARED IMPORTED)
set_target_properties(sndfile PROPERTIES IMPORTED_LOCATION ${MEMCUDA_SNDFILE_LIBRARY})
memcuda_add_program(find_edges SOURCES FindEdges.cu)
memcuda_add_program(level_bands SOURCES LevelBands.cu LIBRARIES sndfile)
memcuda_program_file(find_edges find_edges)
memcuda_program_file(level_bands level_bands)
memcuda_add_test(samples/media/files
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/test-files ${find_edges} ${level_bands}
  ENVIRONMENT MEMCUDA_GPU=emulated)

memcuda_add_program(media_benchmark SOURCES Benchmark.cu)
memcuda_add_to_gpu_bundle(media_benchmark)
memcuda_program_file(media_benchmark program)
memcuda_add_test(samples/media/benchmark COMMAND ${program} small ENVIRONMENT MEMCUDA_GPU=emulated)
