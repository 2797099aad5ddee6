// Histograms as text. docs/nbody-files.md has the layouts.
#pragma once

#include "common/host.hpp"
#include "common/io/file.hpp"
#include "nbody/score/histogram.hpp"

namespace starwake::nbody {

// Of a grid, in degrees. The transport solver keeps distances as integers.
constexpr double kLargestAngle = 1080;

// Any layout that has been in use.
Histogram read_histogram(const Path& path, Host& host);
// The same, and adds the text to the digest.
Histogram read_histogram(const Path& path, Host& host, Digest& digest);

// The keys and the rows, of 9 or of 19 columns.
std::string histogram_text(const Histogram& histogram, bool long_rows);

// The comment that names those columns.
std::string column_names(bool long_rows);

}  // namespace starwake::nbody
