// Volunteers' result files, from upload to the project's folder of results. Nothing in such a file
// is trusted.
#pragma once

#include "tools/boinc/project.hpp"

namespace starwake::boinc {

// The members that depend on the inputs alone, as JSON in one spelling: two results agree if these
// texts are equal. Throws Error unless the text is a well-formed result of a work unit. Time and
// memory are bounded whatever it holds.
std::string science_of(std::string_view result);

// The same for an uploaded file, which may be gzipped. Throws ExitError with kTryLater if the
// fault is the server's.
std::string science_of_file(const Path& path);
constexpr int kTryLater = 3;

// A work unit's last record is a file in the project's starwake/results.
Path outcome_path(const Path& project, const std::string& work_unit);
void store_result(const Path& project, const std::string& work_unit, const std::string& science);
void store_failure(const Path& project, const std::string& work_unit, const std::string& cause);
Returned read_outcome(const Path& path, size_t first, size_t count);

}  // namespace starwake::boinc
