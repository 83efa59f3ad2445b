seawall_tests(backend backend support)
