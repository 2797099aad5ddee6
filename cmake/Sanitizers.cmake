# Compiles the product's host code, and the fuzzer's targets, with -fsanitize=STARWAKE_SANITIZE.
# The other tests keep the flags of a plain build, so a compiler cache still has them. So do the
# vector kernels, which would take a quarter of an hour; the tests run those under Oclgrind.
function(starwake_sanitize folder)
  get_directory_property(targets DIRECTORY "${folder}" BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    get_target_property(type ${target} TYPE)
    if(type MATCHES "^(STATIC_LIBRARY|EXECUTABLE)$")
      target_compile_options(${target} PRIVATE -fsanitize=${STARWAKE_SANITIZE} -fno-sanitize-recover=all
                             -Og -g1 -fno-omit-frame-pointer -D_GLIBCXX_ASSERTIONS)
    endif()
  endforeach()
  get_directory_property(children DIRECTORY "${folder}" SUBDIRECTORIES)
  list(REMOVE_ITEM children "${PROJECT_SOURCE_DIR}/tests")
  foreach(child IN LISTS children)
    starwake_sanitize("${child}")
  endforeach()
endfunction()

target_link_options(starwake_settings INTERFACE -fsanitize=${STARWAKE_SANITIZE})
starwake_sanitize("${PROJECT_SOURCE_DIR}")
if(STARWAKE_TESTS)
  starwake_sanitize("${PROJECT_SOURCE_DIR}/tests/fuzz")
endif()
