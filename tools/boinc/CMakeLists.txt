add_library(starwake_boinc_server STATIC
  command.cpp estimate.cpp layout.cpp process.cpp project.cpp
  results.cpp versions.cpp)
target_link_libraries(starwake_boinc_server PUBLIC starwake_nbody starwake_separation)
