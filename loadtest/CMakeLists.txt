pkg_check_modules(libevent REQUIRED IMPORTED_TARGET libevent_core)
pkg_check_modules(databases REQUIRED IMPORTED_TARGET libmariadb libpq)
find_package(OpenSSL REQUIRED)
find_package(SQLite3 REQUIRED)

seawall_library(loadtest)
target_link_libraries(loadtest PUBLIC wire
                      PRIVATE proxy OpenSSL::SSL PkgConfig::databases PkgConfig::libevent
                              SQLite::SQLite3)

add_executable(seawall-load main.cpp)
target_link_libraries(seawall-load PRIVATE loadtest)
# It only parses the command line, and CLI11 is slow to optimise.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0)
