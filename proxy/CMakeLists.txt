find_package(tomlplusplus REQUIRED)
pkg_check_modules(PROXY_LIBRARIES REQUIRED IMPORTED_TARGET
                  libcrypto libcurl libevent libevent_pthreads libmariadb libpq
                  prometheus-cpp-core re2 sqlite3)
find_file(SEAWALL_CHART_JS chart.min.js PATHS /usr/share/javascript/chart.js REQUIRED)

seawall_library(proxy)
target_link_libraries(proxy PUBLIC backend filters
                            PRIVATE PkgConfig::PROXY_LIBRARIES csv tomlplusplus::tomlplusplus)

set(page ${CMAKE_CURRENT_SOURCE_DIR}/admin/page)
file(GLOB page_files ${page}/*)
set_source_files_properties(
  admin/assets.cpp PROPERTIES
  COMPILE_DEFINITIONS "SEAWALL_PAGE_FOLDER=\"${page}\";SEAWALL_CHART_JS=\"${SEAWALL_CHART_JS}\""
  OBJECT_DEPENDS "${page_files};${SEAWALL_CHART_JS}")

add_executable(seawall main.cpp)
target_link_libraries(seawall PRIVATE proxy)
# It only parses the command line, and CLI11 is slow to optimise.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0)
