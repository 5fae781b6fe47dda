memcuda_add_program(task_graph SOURCES Main.cu)
memcuda_add_program_tests(samples/task_graph task_graph)
memcuda_add_program_tests(samples/task_graph/share-auto task_graph
  MODES emulated gpu ENVIRONMENT MEMCUDA_CPU_SHARE=auto)

memcuda_add_program(task_benchmark SOURCES Benchmark.cu)
memcuda_add_to_gpu_bundle(task_benchmark)
memcuda_program_file(task_benchmark program)
memcuda_add_test(samples/task_graph/benchmark COMMAND ${program} small mixed overhead
  ENVIRONMENT MEMCUDA_GPU=emulated)
