#include "common/runtime/chunks.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace starwake {

using Wide = unsigned __int128;

u64 Occupancy::block() const {
  const Wide lanes = Wide{warp_size} * resident_warps * compute_units;
  return static_cast<u64>(std::clamp<Wide>(lanes, 1, std::numeric_limits<u64>::max()));
}

ChunkPlan::ChunkPlan(u64 items, u64 block, double seconds, double frequency)
    : items_(items),
      block_(std::max<u64>(block, 1)),
      blocks_(items / block_ + (items % block_ != 0 ? 1 : 0)),
      count_(blocks_) {
  const double wished = std::max(1.0, std::ceil(seconds * frequency));  // 1 for NaN too
  if (wished < 0x1p64) count_ = std::min(blocks_, static_cast<u64>(wished));
}

u64 ChunkPlan::border(u64 chunk) const {
  if (chunk >= count_) return items_;
  return static_cast<u64>(Wide{chunk} * blocks_ / count_) * block_;
}

}  // namespace starwake
