add_library(starwake_catalogue STATIC binning.cpp catalogue.cpp command.cpp)
target_link_libraries(starwake_catalogue PUBLIC starwake_nbody)
