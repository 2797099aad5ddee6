starwake_add_program(nbody_kernels kernels/nbody/program.h kernels/nbody/types.h)
starwake_add_program(friction_kernels kernels/nbody/friction.h kernels/nbody/types.h)

add_library(starwake_nbody STATIC
  bodies_file.cpp coarse.cpp options.cpp report.cpp run.cpp run_checkpoint.cpp workunit.cpp
  dynamics/accuracy.cpp dynamics/gravity.cpp dynamics/simulation.cpp
  physics/disk_table.cpp physics/distribution.cpp physics/dwarf.cpp physics/galaxy.cpp
  physics/orbit.cpp physics/profile.cpp
  score/histogram.cpp score/histogram_file.cpp score/likelihood.cpp
  score/observer.cpp score/transport.cpp
  script/bodies.cpp script/context.cpp script/dwarfs.cpp script/helpers.cpp script/orbits.cpp
  script/potential.cpp script/record.cpp script/script.cpp script/versions.cpp
  $<TARGET_OBJECTS:friction_kernels> $<TARGET_OBJECTS:nbody_kernels>)
target_link_libraries(starwake_nbody PUBLIC starwake_common PRIVATE PkgConfig::lemon)

add_executable(starwake-nbody command.cpp main.cpp)
target_link_libraries(starwake-nbody PRIVATE starwake_nbody starwake_boinc)
