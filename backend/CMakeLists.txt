pkg_check_modules(lzf REQUIRED IMPORTED_TARGET liblzf)

seawall_library(backend)
target_link_libraries(backend PUBLIC wire PRIVATE PkgConfig::lzf)
