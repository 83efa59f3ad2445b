seawall_tests(backend backend)
