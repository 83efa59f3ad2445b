# Runs at install time, since the units name the prefix and `cmake --install --prefix` may change it.

get_filename_component(prefix "${CMAKE_INSTALL_PREFIX}/" ABSOLUTE)
set(bin "${prefix}/bin")
if(prefix STREQUAL "/usr")
  set(etc /etc/seawall)
else()
  set(etc "${prefix}/etc/seawall")
endif()

function(install_filled template folder name)
  configure_file("${CMAKE_CURRENT_LIST_DIR}/${template}" "${built_in}/${name}" @ONLY)
  file(REMOVE "$ENV{DESTDIR}${prefix}/${folder}/${name}")
  file(INSTALL "${built_in}/${name}" DESTINATION "${prefix}/${folder}")
  set(CMAKE_INSTALL_MANIFEST_FILES "${CMAKE_INSTALL_MANIFEST_FILES}" PARENT_SCOPE)
endfunction()

file(READ "${CMAKE_CURRENT_LIST_DIR}/common.service.in" common)
string(CONFIGURE "${common}" common @ONLY)
foreach(unit seawall seawall-node seawall-sentinel)
  install_filled(${unit}.service.in lib/systemd/system ${unit}.service)
endforeach()
install_filled(tmpfiles.conf.in lib/tmpfiles.d seawall.conf)

# A configuration that is there already is the operator's.
foreach(file seawall.toml node/node.conf sentinel/sentinel.conf)
  if(NOT EXISTS "$ENV{DESTDIR}${etc}/${file}")
    get_filename_component(folder "${etc}/${file}" DIRECTORY)
    file(INSTALL "${CMAKE_CURRENT_LIST_DIR}/etc/${file}" DESTINATION "${folder}")
  endif()
endforeach()
