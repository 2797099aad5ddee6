# Compiles the product's host code, and the fuzzer's targets, with -fsanitize=STARWAKE_SANITIZE.
# The other tests keep the flags of a plain build, so a compiler cache still has them. So do the
# kernels, which take long to instrument, except where the search is for races.
function(starwake_sanitize folder)
  get_directory_property(targets DIRECTORY "${folder}" BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    get_target_property(type ${target} TYPE)
    if(type MATCHES "^(STATIC_LIBRARY|EXECUTABLE)$")
      target_compile_options(${target} PRIVATE -fsanitize=${STARWAKE_SANITIZE} -fno-sanitize-recover=all
                             -Og -g1 -fno-omit-frame-pointer -D_GLIBCXX_ASSERTIONS)
    elseif(type STREQUAL "OBJECT_LIBRARY" AND STARWAKE_SANITIZE STREQUAL "thread")
      target_compile_options(${target} PRIVATE -fsanitize=thread -O1 -g1)
    endif()
  endforeach()
  get_directory_property(children DIRECTORY "${folder}" SUBDIRECTORIES)
  list(REMOVE_ITEM children "${PROJECT_SOURCE_DIR}/tests")
  foreach(child IN LISTS children)
    starwake_sanitize("${child}")
  endforeach()
endfunction()

# At -Og, GCC cannot inline all that xxHash demands.
set_source_files_properties(common/io/file.cpp DIRECTORY common PROPERTIES COMPILE_OPTIONS -O1)
target_link_options(starwake_settings INTERFACE -fsanitize=${STARWAKE_SANITIZE})
starwake_sanitize("${PROJECT_SOURCE_DIR}")
if(STARWAKE_TESTS)
  starwake_sanitize("${PROJECT_SOURCE_DIR}/tests/fuzz")
endif()
