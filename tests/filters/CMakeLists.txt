seawall_tests(filters filters Threads::Threads)
