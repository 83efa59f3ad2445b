pkg_check_modules(lzf REQUIRED IMPORTED_TARGET liblzf)

seawall_library(backend)
target_link_libraries(backend PUBLIC wire PRIVATE PkgConfig::lzf)

add_executable(seawall-node main.cpp)
target_link_libraries(seawall-node PRIVATE backend)
