seawall_tests(wire wire)
