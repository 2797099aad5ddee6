starwake_add_tests(starwake-fit-tests SOURCES command_test.cpp parts_test.cpp LIBRARIES starwake_fit)
