seawall_tests(backend backend support)

# A simulation spends its time in the test's own code.
file(GLOB_RECURSE simulations CONFIGURE_DEPENDS *simulat*.cpp)
set_source_files_properties(${simulations} PROPERTIES COMPILE_OPTIONS -O2)
