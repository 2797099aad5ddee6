// What a way of computing must provide. Apps use Device, never this.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "common/runtime/chunks.hpp"
#include "common/runtime/program.hpp"

namespace starwake {

struct DeviceInfo {
  BackendKind backend = BackendKind::kCpu;
  std::string name;
  std::string vendor;
  std::string driver;
  bool is_gpu = false;
  int platform = 0;
  int index = 0;  // within the platform
  Occupancy occupancy;
  double flops = 0;  // a cautious guess; launches are timed to correct it
  u64 memory = 0;
  u64 largest_allocation = 0;
  std::string problem;  // why the device cannot be used; empty if it can

  std::string description() const { return name + " (" + name_of(backend) + ")"; }
};

class Buffer {
 public:
  virtual ~Buffer() = default;
  // Points to the eight bytes that a kernel takes for this buffer.
  virtual const void* handle() const = 0;
};

// How a kernel's items map to threads; see FOR_ITEMS and FOR_TEAMS in docs/kernels.md.
enum class Shape { kItems, kTeams };

struct Launch {
  u32 first;
  u32 end;
  Shape shape;
  std::span<const Argument> arguments;
  double expected_seconds;
};

// Operations happen in the order of the calls. Failures throw DeviceError.
class Backend {
 public:
  using Launcher = std::function<void(const Launch&)>;

  virtual ~Backend() = default;

  // Filled with zeros.
  virtual std::unique_ptr<Buffer> allocate(size_t bytes) = 0;
  // write and read are done with the host's memory when they return.
  virtual void write(Buffer& to, size_t offset, const void* from, size_t bytes) = 0;
  virtual void read(const Buffer& from, size_t offset, void* to, size_t bytes) = 0;
  virtual void copy(const Buffer& from, Buffer& to, size_t bytes) = 0;

  virtual Launcher kernel(const Program& program, std::string_view name) = 0;

  // The launches between these two recur with few changes, so a backend may hold them back and
  // submit them as one. The second says whether it did.
  virtual void hold_launches() {}
  virtual bool submit_held_launches() { return false; }

  // True once everything queued is done. Never blocks.
  virtual bool is_idle() = 0;
  // The driver's own wait, which may spin.
  virtual void finish() = 0;
};

// A device that was found, and the way to open it.
struct Candidate {
  DeviceInfo info;
  std::function<std::unique_ptr<Backend>()> open;
};

[[noreturn]] void throw_out_of_memory(std::string_view device, std::string_view call);

Candidate cpu_candidate(const ComputeOptions& options);
std::vector<Simd> supported_simd();  // best first

// GPUs come before CPU devices, and platforms with a GPU first. Empty if there is no driver.
std::vector<Candidate> opencl_candidates(const ComputeOptions& options);
std::vector<Candidate> cuda_candidates(const ComputeOptions& options);

}  // namespace starwake
