seawall_tests(proxy proxy support)
