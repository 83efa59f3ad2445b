find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

# Tests spend their time in the product's code, so optimising them would only slow the build.
add_compile_options(-O0)
if(SEAWALL_SANITIZE)
  add_compile_definitions(SEAWALL_SANITIZED)
endif()

# Makes the calling folder the test program NAME_tests, linked with the libraries that follow.
function(seawall_tests name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  add_executable(${name}_tests ${sources})
  set_target_properties(${name}_tests PROPERTIES
                        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  target_link_libraries(${name}_tests PRIVATE ${ARGN} GTest::gmock_main rapidcheck)
  gtest_discover_tests(${name}_tests DISCOVERY_MODE PRE_TEST TEST_PREFIX ${name}.
                       PROPERTIES TIMEOUT 180 ENVIRONMENT RC_PARAMS=seed=1)
endfunction()

foreach(folder support wire filters backend proxy loadtest system fuzz benchmarks)
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${folder}/CMakeLists.txt)
    add_subdirectory(${folder})
  endif()
endforeach()
