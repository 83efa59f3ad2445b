seawall_library(backend)
target_link_libraries(backend PUBLIC wire)
