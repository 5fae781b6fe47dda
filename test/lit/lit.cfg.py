import os
import shlex
import shutil

import lit.formats

config.name = "memcuda"
config.test_format = lit.formats.ShTest(execute_external=True)
config.suffixes = [".cu", ".test"]
config.excludes = ["Inputs"]
config.test_source_root = os.path.dirname(__file__)
config.environment["PATH"] = os.pathsep.join([config.llvm_tools, os.environ["PATH"]])
config.environment["CUDACXX"] = config.nvcc
# Tests that run side by side must not sway each other.
config.environment["MEMCUDA_BOARD"] = "off"
# CUDA 12 warns about its own default architecture.
config.environment["NVCC_PREPEND_FLAGS"] = "-Wno-deprecated-gpu-targets"

if shutil.which("dpkg-shlibdeps"):
    config.available_features.add("dpkg")
if os.path.exists(os.path.join(config.build, "lib", "libmemcuda_mpi.a")):
    config.available_features.add("mpi")
if "slow" in lit_config.params:
    config.available_features.add("slow")

programs = os.path.join(os.path.dirname(config.test_source_root), "programs")
on_ranks = os.path.join(config.source, "test", "cluster", "on-ranks")
config.substitutions += [
    ("%memcuda", shlex.quote(config.memcuda)),
    ("%plan", shlex.quote(config.memcuda + "-plan")),
    ("%programs", shlex.quote(programs)),
    ("%build", shlex.quote(config.build)),
    ("%source", shlex.quote(config.source)),
    ("%llvm", shlex.quote(config.llvm_tools)),
    ("%configure", "%cmake -G Ninja -DCMAKE_CUDA_ARCHITECTURES=80"),
    ("%cmake", shlex.quote(config.cmake)),
    ("%cpack", shlex.quote(config.cpack)),
    # A launch that falls back to the CPU shows in the statistics, and prints a warning.
    ("%emulated", "env MEMCUDA_GPU=emulated MEMCUDA_CPU_SHARE=0"),
    (
        "%on-ranks",
        "env RANKS=2 MEMCUDA_RANKS=all MEMCUDA_GPU=none MEMCUDA_STATS=/dev/stdout "
        + shlex.quote(on_ranks),
    ),
]
