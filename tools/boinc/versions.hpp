// The apps as BOINC ships them: for a project, and for a volunteer's own build.
#pragma once

#include <optional>

#include "common/host.hpp"
#include "common/io/file.hpp"

namespace starwake::boinc {

// BOINC's number for this release: 0.1.0 is 100, which it shows as 1.00.
int default_version_number();

// Adds the app versions, plan classes, templates, scripts and daemons that the project lacks.
// `programs` is the folder of Starwake's executables.
void install(const Path& project, const Path& programs, int version_number, Host& host);

struct Hardware {
  int threads = 1;  // of an n-body task
  std::string gpu;  // nvidia, amd or intel; empty: none
};

// Writes app_info.xml and the files that it names into a client's folder for the project.
void write_app_info(const Path& folder, const Path& programs, int version_number,
                    const Hardware& hardware);

}  // namespace starwake::boinc
