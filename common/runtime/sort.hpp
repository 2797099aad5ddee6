// Sorting on any device. The order is total, so every backend gives the same list.
#pragma once

#include "common/runtime/device.hpp"

namespace starwake {

void sort_on_host(std::span<SortEntry> entries);

// Quickest when the entries are nearly sorted already.
class Sorter {
 public:
  Sorter(Device& device, size_t count);
  ~Sorter();

  // Sorts the first `count` entries. May swap the array with the sorter's own, of the same size.
  void sort(Array<SortEntry>& entries);

 private:
  struct CpuState;

  void sort_with_kernels(Array<SortEntry>& entries);
  void sort_on_cpu(Array<SortEntry>& entries);

  Device& device_;
  u32 count_;
  Array<SortEntry> spare_;
  Kernel sort_runs_;
  Kernel merge_runs_;
  std::unique_ptr<CpuState> cpu_;
};

}  // namespace starwake
