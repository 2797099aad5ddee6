pkg_check_modules(nlopt REQUIRED IMPORTED_TARGET nlopt)
starwake_add_program(binned_kernels kernels/separation/binned.h kernels/separation/types.h)

add_library(starwake_fit STATIC
  algebra.cpp command.cpp journal.cpp ledger.cpp minimise.cpp options.cpp report.cpp space.cpp
  volunteers.cpp workers.cpp
  binned_stripe.cpp stripe.cpp stripe_polish.cpp stripe_search.cpp
  dwarf.cpp emulator.cpp estimator.cpp features.cpp region.cpp stream.cpp stream_polish.cpp
  stream_search.cpp summaries.cpp
  $<TARGET_OBJECTS:binned_kernels>)
target_link_libraries(starwake_fit PUBLIC starwake_boinc_server PRIVATE PkgConfig::nlopt)
# These small files spend most of their time on the same headers.
set_target_properties(starwake_fit PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
set_source_files_properties(binned_stripe.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
