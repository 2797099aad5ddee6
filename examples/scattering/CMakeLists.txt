starwake_add_program(scattering_kernels examples/scattering/kernels.h examples/scattering/types.h)

add_executable(scattering main.cpp $<TARGET_OBJECTS:scattering_kernels>)
target_link_libraries(scattering PRIVATE starwake_common)
