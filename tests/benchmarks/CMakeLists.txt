find_package(benchmark REQUIRED)

add_executable(filters_benchmark EXCLUDE_FROM_ALL filters_benchmark.cpp)
target_compile_options(filters_benchmark PRIVATE -O2)
target_link_libraries(filters_benchmark PRIVATE filters benchmark::benchmark_main)

add_executable(cluster_benchmark EXCLUDE_FROM_ALL cluster_benchmark.cpp
                                                  ../backend/cluster/simulated_cluster.cpp)
target_compile_options(cluster_benchmark PRIVATE -O2)
target_link_libraries(cluster_benchmark PRIVATE backend)
