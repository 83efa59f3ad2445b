seawall_library(support)
target_link_libraries(support PUBLIC loadtest)
target_compile_definitions(support PRIVATE SEAWALL_BUILD_FOLDER="${PROJECT_BINARY_DIR}"
                                           SEAWALL_SOURCE_FOLDER="${PROJECT_SOURCE_DIR}")
