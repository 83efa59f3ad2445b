pkg_check_modules(event REQUIRED IMPORTED_TARGET libevent libevent_pthreads)

seawall_tests(proxy proxy support PkgConfig::event)
