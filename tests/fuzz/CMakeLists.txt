add_library(starwake_fuzz_targets STATIC targets.cpp)
target_compile_options(starwake_fuzz_targets PRIVATE -O1)
target_link_libraries(starwake_fuzz_targets PUBLIC starwake_boinc_server starwake_catalogue starwake_separation
                      PRIVATE ZLIB::ZLIB)

if(STARWAKE_SANITIZE MATCHES "fuzzer-no-link")
  add_executable(starwake-fuzz main.cpp)
  target_link_libraries(starwake-fuzz PRIVATE starwake_fuzz_targets -fsanitize=fuzzer)
endif()
