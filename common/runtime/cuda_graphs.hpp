// Launches that recur, such as a simulation's step, as CUDA graphs. Submitting a graph costs the
// host about as much as one launch, and leaves shorter gaps between the kernels.
#pragma once

#include <deque>
#include <string>
#include <vector>

#include "common/runtime/backend.hpp"
#include "common/runtime/cuda_api.hpp"

namespace starwake::cuda {

// A launch with its own copy of the arguments.
struct HeldLaunch {
  HeldLaunch(Handle function, const Launch& launch);
  bool operator==(const HeldLaunch&) const = default;

  // Points into this launch, and into `pointers`.
  KernelParameters parameters(std::vector<const void*>& pointers) const;

  Handle function;
  unsigned blocks, threads;
  std::vector<u64> words;   // the arguments, each from a new word
  std::vector<u32> starts;  // of each argument
};

// The caller keeps the context current.
class Graphs {
 public:
  explicit Graphs(const DeviceInfo& device) : info(device) {}

  void launch(std::vector<HeldLaunch> launches, Handle stream);

 private:
  using Owner = std::unique_ptr<void, int (*)(Handle)>;
  struct Graph {
    Owner definition, executable;
    std::vector<Handle> nodes;
    std::vector<HeldLaunch> launches;
  };

  Graph instantiate(std::vector<HeldLaunch> launches);

  const DeviceInfo& info;
  std::deque<Graph> graphs_;  // the oldest first
  std::vector<const void*> pointers_;
};

}  // namespace starwake::cuda
