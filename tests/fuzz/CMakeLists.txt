file(GLOB targets CONFIGURE_DEPENDS *_fuzz.cpp)

# Without libFuzzer they are only compiled, so that they stay in step with the code.
add_library(fuzzing OBJECT target.cpp store.cpp)
target_link_libraries(fuzzing PUBLIC backend)
if(NOT SEAWALL_FUZZ)
  target_sources(fuzzing PRIVATE ${targets})
  return()
endif()

target_compile_options(fuzzing PUBLIC -O1)
foreach(source ${targets})
  cmake_path(GET source STEM name)
  add_executable(${name} EXCLUDE_FROM_ALL ${source})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/fuzz)
  target_link_libraries(${name} PRIVATE fuzzing -fsanitize=fuzzer)
endforeach()
target_link_libraries(feeds_fuzz PRIVATE proxy)
