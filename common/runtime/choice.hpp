// Which device a job gets.
#pragma once

#include "common/runtime/device.hpp"

namespace starwake {

// The device that the options name. For `auto`, the one that should finish `flops` first, start-up
// included. Throws DeviceError if a named backend has no such device.
Candidate choose_device(const ComputeOptions& options, double flops);

// Whether a job goes on with the CPU after this device has failed. If so, the host is told.
bool falls_back_to_cpu(const ComputeOptions& options, const DeviceInfo& failed,
                       std::string_view cause, Host& host);

// Runs the job on the chosen device. With `auto`, a device that fails is given up and the job is
// called again with the CPU, so a job should keep its progress outside the call.
// Returns the device that finished.
DeviceInfo run_on_device(const ComputeOptions& options, double flops, Host& host,
                         const std::function<void(Device&)>& job);

}  // namespace starwake
