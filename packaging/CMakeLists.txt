install(TARGETS seawall seawall-node seawall-load DESTINATION bin)
install(FILES ../README.md ../CHANGELOG.md DESTINATION share/doc/seawall)
install(DIRECTORY ../docs ../conf DESTINATION share/doc/seawall
        PATTERN "shop.db*" EXCLUDE PATTERN "*.hot-*" EXCLUDE)
install(FILES sysusers.conf DESTINATION lib/sysusers.d RENAME seawall.conf)
install(CODE "set(built_in [[${CMAKE_CURRENT_BINARY_DIR}]])")
install(SCRIPT install_services.cmake)

set(CPACK_GENERATOR DEB)
set(CPACK_SET_DESTDIR ON)
set(CPACK_INSTALL_PREFIX /usr)
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_PACKAGE_CONTACT "The Seawall maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Redis endpoint that protects the database behind a cache")
set(CPACK_PACKAGE_DESCRIPTION
    "A gateway that holds off cache penetration, breakdown and avalanche,
a Redis-compatible server and sentinel, and a load tester.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS
    "init-system-helpers, systemd | systemd-standalone-sysusers, systemd | systemd-standalone-tmpfiles")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS redis-tools)
file(GLOB CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA debian/*)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
