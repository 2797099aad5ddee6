// The threads and the GPU that the client gave to a task.
#pragma once

#include "common/runtime/options.hpp"

struct APP_INIT_DATA;

namespace starwake::boinc {

// Leaves the options no other device and no more threads. Throws DeviceError if the GPU is not
// there now, and Error if it can never do the work.
void narrow_to_allotment(ComputeOptions& options, const APP_INIT_DATA& task);

}  // namespace starwake::boinc
