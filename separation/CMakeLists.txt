starwake_add_program(separation_kernels kernels/separation/program.h kernels/separation/types.h)

add_library(starwake_separation STATIC
  bundle.cpp candidates.cpp evaluator.cpp gauss_rule.cpp input.cpp integrator.cpp legacy_format.cpp
  lua_format.cpp measure.cpp
  model.cpp options.cpp planner.cpp report.cpp star_file.cpp star_rules.cpp $<TARGET_OBJECTS:separation_kernels>)
target_link_libraries(starwake_separation PUBLIC starwake_common)

add_executable(starwake-separation command.cpp main.cpp)
target_link_libraries(starwake-separation PRIVATE starwake_separation starwake_boinc)
