seawall_tests(loadtest support)
add_dependencies(loadtest_tests seawall seawall-load)
