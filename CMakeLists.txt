cmake_minimum_required(VERSION 3.25)
project(seawall VERSION 0.1.0 LANGUAGES C CXX)

option(BUILD_TESTING "Build the tests, which need GoogleTest, RapidCheck and Google Benchmark" ON)
set(SEAWALL_SANITIZE "" CACHE STRING "Sanitizers to build with: thread, or address,undefined")
option(SEAWALL_FUZZ "Link the targets in tests/fuzz with libFuzzer, which needs clang" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
endif()

add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -Werror)
if(SEAWALL_SANITIZE)
  add_compile_options(-fsanitize=${SEAWALL_SANITIZE} -fno-sanitize-recover=all -O1 -g1 -UNDEBUG
                      -Wno-error)
  add_link_options(-fsanitize=${SEAWALL_SANITIZE})
endif()

find_package(Boost 1.81 REQUIRED)
find_package(fmt REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)

# Makes the calling folder a library of all its sources but main.cpp.
function(seawall_library name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR})
endfunction()

foreach(folder wire filters backend proxy loadtest packaging)
  add_subdirectory(${folder})
endforeach()
if(SEAWALL_FUZZ)
  # libFuzzer steers by the coverage of the code that its targets reach.
  target_compile_options(wire PRIVATE -fsanitize=fuzzer-no-link)
  target_compile_options(backend PRIVATE -fsanitize=fuzzer-no-link)
  set_source_files_properties(proxy/origin/feed/binlog_rows.cpp proxy/origin/feed/pgoutput.cpp
                              DIRECTORY proxy PROPERTIES COMPILE_OPTIONS -fsanitize=fuzzer-no-link)
endif()
if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
