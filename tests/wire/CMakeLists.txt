seawall_tests(wire wire support)
