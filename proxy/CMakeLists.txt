find_package(tomlplusplus REQUIRED)
pkg_check_modules(PROXY_LIBRARIES REQUIRED IMPORTED_TARGET libcurl libevent libevent_pthreads libmariadb libpq re2 sqlite3)

seawall_library(proxy)
target_link_libraries(proxy PUBLIC backend filters
                            PRIVATE PkgConfig::PROXY_LIBRARIES csv tomlplusplus::tomlplusplus)

add_executable(seawall main.cpp)
target_link_libraries(seawall PRIVATE proxy)
# It only parses the command line, and CLI11 is slow to optimise.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0)
