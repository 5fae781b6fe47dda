# Shortcuts over CMake. Each installs what is missing and builds what it needs, into build/.
#
#   make             the compiler, build/bin/memcuda, with its runtime and memcuda-plan
#   make demo        compiles and runs a sample, and shows what moved and what ran where
#   make test        every test; those that need a GPU are skipped without one
#   make lint        clang-format and clang-tidy
#   make bench       compile times, then the benchmarks; with options in BENCH="...", only the main one
#   make gpu-bundle  the GPU tests and the benchmark, for a machine without Clang

.PHONY: all configure everything demo test lint bench gpu-bundle clean
.NOTPARALLEL:

build := cmake --build build
skipped := 77

all: configure
	$(build) --target memcuda memcuda_library memcuda_plugin memcuda-plan

configure:
	@./setup
	@test -e build/build.ninja || env -u CXX cmake -S . -B build -G Ninja

everything: configure
	$(build)

demo: all
	@$(build) --target needs_gpu >/dev/null
	@echo
	@cat samples/vector_add/Main.cu
	@echo
	build/bin/memcuda -O2 samples/vector_add/Main.cu -o build/demo
	MEMCUDA_STATS=- build/demo
	@build/test/gpu/needs_gpu true >/dev/null || { \
	  printf '\nThere is no GPU here, so that ran on the CPU. The emulated GPU shows what would move:\n'; \
	  set -x; env MEMCUDA_GPU=emulated MEMCUDA_CPU_SHARE=0 MEMCUDA_STATS=- build/demo; }

test: everything
	ctest --test-dir build --parallel $$(nproc) --timeout 600 --output-on-failure --no-label-summary

lint: everything
	.ci/lint build

bench: configure
	$(build) --target benchmark task_benchmark media_benchmark
	@$(build) --target compile_time
	@build/samples/bench/bin/benchmark $(BENCH) || test $$? = $(skipped)
	@test -n "$(BENCH)" || build/samples/task_graph/bin/task_benchmark || test $$? = $(skipped)
	@test -n "$(BENCH)" || build/samples/media/bin/media_benchmark || test $$? = $(skipped)

gpu-bundle: configure
	$(build) --target gpu_bundle
	@echo "Copy build/gpu-bundle ($$(du -sh build/gpu-bundle | cut -f1)) to a GPU machine and start its 'run'."

clean:
	rm -rf build
