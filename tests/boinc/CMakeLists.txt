starwake_add_tests(starwake-boinc-tests SOURCES time_share_test.cpp LIBRARIES starwake_boinc)

# The tests of whole processes. Each has a network of its own, with nothing but loopback.
foreach(suite checkpoints.Separation checkpoints.Nbody checkpoints.Stored slot server client)
  add_test(NAME Boinc.${suite} WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
           COMMAND unshare --map-root-user --net python3 -B -m unittest -v test_${suite})
  set_tests_properties(Boinc.${suite} PROPERTIES TIMEOUT 600
    ENVIRONMENT "STARWAKE_TEST_LAYER=$<TARGET_FILE:starwake-test-layer>"
    ENVIRONMENT_MODIFICATION "PATH=path_list_prepend:${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
endforeach()
# It mostly waits, and for longest, so it should start first.
set_tests_properties(Boinc.client PROPERTIES COST 100)
