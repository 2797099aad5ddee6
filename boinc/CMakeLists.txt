find_library(BOINC_API_LIBRARY boinc_api REQUIRED)
find_library(BOINC_LIBRARY boinc REQUIRED)

add_library(starwake_boinc STATIC allotment.cpp session.cpp time_share.cpp)
target_link_libraries(starwake_boinc PUBLIC starwake_common
                      PRIVATE "${BOINC_API_LIBRARY}" "${BOINC_LIBRARY}")
