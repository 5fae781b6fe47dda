# Writes OUTPUT, a response file for the linker with a --wrap option for each __wrap_ function that
# the archive LIBRARY defines. NM is the nm program.
execute_process(COMMAND ${NM} --defined-only --extern-only ${LIBRARY}
  OUTPUT_VARIABLE symbols COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL " __wrap_[A-Za-z0-9_]+\n" options "${symbols}")
list(TRANSFORM options REPLACE "^ __wrap_" "--wrap=")
list(SORT options)
# The static CUDA runtime comes after the archive, and may be the only caller of the C library's.
list(APPEND options "--undefined=__wrap_exit\n" "--undefined=__wrap_free\n" "--undefined=__wrap_read\n")
file(WRITE ${OUTPUT} ${options})
