find_package(OpenSSL REQUIRED)
pkg_check_modules(isal REQUIRED IMPORTED_TARGET libisal)
pkg_check_modules(lzf REQUIRED IMPORTED_TARGET liblzf)
pkg_check_modules(lua REQUIRED lua5.1-c++)

seawall_library(backend)
target_include_directories(backend SYSTEM PRIVATE ${lua_INCLUDE_DIRS})
# Static, so that cjson and bitop bind to Lua's C++ build, whose errors run destructors.
target_link_libraries(backend PUBLIC wire filters
                              PRIVATE PkgConfig::isal PkgConfig::lzf OpenSSL::Crypto
                                      liblua5.1-cjson.a liblua5.1-bitop.a liblua5.1-c++.a mpack)

add_executable(seawall-node main.cpp)
target_link_libraries(seawall-node PRIVATE backend)

if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  # Without it, a prefetch for writing is compiled as one for reading.
  set_source_files_properties(engine/engine.cpp PROPERTIES COMPILE_OPTIONS -mprfchw)
endif()
