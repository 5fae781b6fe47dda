find_program(MEMCUDA_LIT lit HINTS ${LLVM_TOOLS_BINARY_DIR} REQUIRED)

# In the parent folder, so that `lit build/test` finds the suite.
configure_file(lit.site.cfg.py.in ${PROJECT_BINARY_DIR}/test/lit.site.cfg.py @ONLY)
add_test(NAME lit COMMAND ${MEMCUDA_LIT} --succinct --verbose ${PROJECT_BINARY_DIR}/test)
