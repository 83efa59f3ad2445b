pkg_check_modules(libevent REQUIRED IMPORTED_TARGET libevent_core)
find_package(SQLite3 REQUIRED)

seawall_library(loadtest)
target_link_libraries(loadtest PUBLIC wire PRIVATE PkgConfig::libevent SQLite::SQLite3)
