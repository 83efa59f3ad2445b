find_package(OpenSSL REQUIRED)
find_package(spdlog REQUIRED)

seawall_library(wire)
target_link_libraries(wire PUBLIC Boost::headers fmt::fmt Threads::Threads
                           PRIVATE OpenSSL::SSL spdlog::spdlog)
set_source_files_properties(version.cpp PROPERTIES
                            COMPILE_DEFINITIONS SEAWALL_VERSION="${PROJECT_VERSION}")

# The sanitizers bring an allocator of their own.
if(NOT SEAWALL_SANITIZE)
  pkg_check_modules(jemalloc REQUIRED IMPORTED_TARGET jemalloc)
  target_link_libraries(wire PUBLIC PkgConfig::jemalloc)
  set_source_files_properties(headroom.cpp process.cpp PROPERTIES
                              COMPILE_DEFINITIONS SEAWALL_JEMALLOC)
endif()
