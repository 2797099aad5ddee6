add_subdirectory(../fuzz "${PROJECT_BINARY_DIR}/tests/fuzz")

starwake_add_tests(starwake-input-tests SOURCES catalogue_test.cpp tables_test.cpp ../fuzz/corpus_test.cpp
                   LIBRARIES starwake_fuzz_targets)

add_test(NAME TheInstalledProgramsWorkFromAnotherFolder
         COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/install-test" "${CMAKE_COMMAND}" "${PROJECT_BINARY_DIR}")
