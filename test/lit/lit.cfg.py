import os
import shlex

import lit.formats

config.name = "memcuda"
config.test_format = lit.formats.ShTest(execute_external=True)
config.suffixes = [".cu", ".test"]
config.excludes = ["Inputs"]
config.test_source_root = os.path.dirname(__file__)
config.environment["PATH"] = os.pathsep.join([config.llvm_tools, os.environ["PATH"]])

programs = os.path.join(os.path.dirname(config.test_source_root), "programs")
config.substitutions += [
    ("%memcuda", shlex.quote(config.memcuda)),
    ("%programs", shlex.quote(programs)),
    # A launch that falls back to the CPU shows in the statistics, and prints a warning.
    ("%emulated", "env MEMCUDA_GPU=emulated MEMCUDA_CPU_SHARE=0"),
]
