seawall_tests(proxy proxy)
