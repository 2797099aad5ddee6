add_library(starwake_fuzz_targets STATIC targets.cpp)
target_compile_options(starwake_fuzz_targets PRIVATE -O1)
target_link_libraries(starwake_fuzz_targets PUBLIC starwake_catalogue starwake_fit PRIVATE ZLIB::ZLIB)

if(STARWAKE_SANITIZE MATCHES "fuzzer-no-link")
  add_executable(starwake-fuzz main.cpp)
  target_link_libraries(starwake-fuzz PRIVATE starwake_fuzz_targets -fsanitize=fuzzer)
endif()
