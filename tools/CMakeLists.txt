add_library(starwake_forces STATIC bench/forces.cpp)
target_link_libraries(starwake_forces PUBLIC starwake_nbody)

add_executable(starwake-bench bench/main.cpp bench/separation.cpp bench/step.cpp)
target_link_libraries(starwake-bench PRIVATE starwake_fit starwake_forces)

add_executable(starwake starwake/devices.cpp starwake/main.cpp)
target_link_libraries(starwake PRIVATE starwake_boinc_server starwake_catalogue starwake_fit)

add_subdirectory(boinc)
add_subdirectory(catalogue)
add_subdirectory(fit)
