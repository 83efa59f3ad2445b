seawall_library(filters)
