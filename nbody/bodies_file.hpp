// Lists of bodies as text. docs/nbody-files.md has the layouts.
#pragma once

#include "common/io/file.hpp"
#include "kernels/nbody/types.h"
#include "nbody/body.hpp"

namespace starwake::nbody {

enum class BodiesLayout {
  kSimple,        // position, velocity, mass
  kFull,          // and what is seen from the Sun
  kOldCartesian,  // the layouts before 1.93, which analysis tools read
  kOldLbrCartesian,
};

struct BodiesFormat {
  BodiesLayout layout;
  Viewpoint view;
  bool has_stream_frame;
  bool has_galaxy;
  bool is_tagged;  // wrapped in <bodies>, as a BOINC server expects
};

void write_bodies(const Path& path, const Bodies& bodies, const BodiesFormat& format);

// A list of manual bodies, or a file that write_bodies wrote.
Bodies read_bodies(const Path& path);

}  // namespace starwake::nbody
