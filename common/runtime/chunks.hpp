// The run-size planner: how a range of work items is cut into launches.
#pragma once

#include "kernels/types.h"

namespace starwake {

// The lanes that fill a device once.
struct Occupancy {
  u32 warp_size = 1;
  u32 resident_warps = 1;  // on each compute unit
  u32 compute_units = 1;

  u64 block() const;
};

// Chunk i is [border(i), border(i + 1)). The chunks cover [0, items) exactly, none is empty, and
// every border but the last is a multiple of the block.
class ChunkPlan {
 public:
  // Aims at `frequency` chunks a second for work that takes `seconds` in all.
  ChunkPlan(u64 items, u64 block, double seconds, double frequency);

  u64 count() const { return count_; }
  u64 border(u64 chunk) const;

 private:
  u64 items_;
  u64 block_;
  u64 blocks_;
  u64 count_;
};

}  // namespace starwake
