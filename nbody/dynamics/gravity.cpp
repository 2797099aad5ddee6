#include "nbody/dynamics/gravity.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "common/error.hpp"
#include "common/runtime/sort.hpp"

namespace starwake::nbody {
namespace {

using nbody_kernels::program;

class DirectSum : public Gravity {
 public:
  DirectSum(Device& device, Softening softening, Layout layout)
      : device_(device),
        softening_(softening),
        layout_(layout),
        sum_pairs_(device.kernel(program, "sum_pairs")) {
    std::vector<SortEntry> unchanged(layout.count);
    for (u32 i = 0; i < layout.count; ++i) unchanged[i].index = i;
    device.assign(order_, unchanged);
  }

  const Array<SortEntry>& order(const Array<double>& /*state*/, double /*dt*/) override {
    return order_;
  }

  void accelerate(Array<double>& state, Array<Vector>& /*imbalance*/,
                  Array<u32>& /*counters*/) override {
    // Keeps an item short. The sum runs on from launch to launch, so this changes no result.
    constexpr u32 kSources = 2048;
    for (u32 first = 0; first < layout_.count; first += kSources) {
      const u32 end = std::min(first + kSources, layout_.count);
      device_.run(sum_pairs_, {layout_.count, 30.0 * (end - first)}, state, layout_.stride, first,
                  end, softening_);
    }
  }

 private:
  Device& device_;
  Softening softening_;
  Layout layout_;
  Kernel sum_pairs_;
  Array<SortEntry> order_;
};

const char* walk_kernel_for(const Softening& softening, double tolerance) {
  if (needs_full_precision(tolerance)) return "walk_full_precision";
  const bool same = softening.visible == softening.mixed && softening.mixed == softening.dark;
  return same ? "walk_one_softening" : "walk_three_softenings";
}

// Sums the forces in two stages of about equal length.
class Balance {
 public:
  Balance(Device& device, Layout layout)
      : device_(device),
        layout_(layout),
        length_(whole_teams(static_cast<u32>(std::sqrt(layout.count)))),
        segments_((layout.count + length_ - 1) / length_),
        sum_forces_(device.kernel(program, "sum_forces", Shape::kTeams)),
        find_imbalance_(device.kernel(program, "find_imbalance", Shape::kTeams)),
        sums_(device.allocate<double>(size_t{4} * whole_teams(segments_))) {}

  void measure(const Array<double>& state, Array<Vector>& imbalance) {
    const u32 padded = whole_teams(segments_);
    device_.run(sum_forces_, {segments_, 30.0 * length_}, state, layout_.stride, layout_.count,
                length_, padded, sums_);
    device_.run(find_imbalance_, {1, 500.0 + 4 * padded}, sums_, padded, imbalance);
  }

 private:
  static u32 whole_teams(u32 count) { return (count + kTeamSlots - 1) / kTeamSlots * kTeamSlots; }

  Device& device_;
  Layout layout_;
  u32 length_, segments_;
  Kernel sum_forces_, find_imbalance_;
  Array<double> sums_;
};

// Queues as many rounds of the tree build as recent steps needed, and one to spare. If the done
// counter still falls short, the device stalls the queue, and the step is taken again with more.
class Tree : public Gravity {
 public:
  Tree(Device& device, const Softening& softening, double tolerance, Layout layout,
       double total_mass)
      : device_(device),
        settings_(tree_settings(softening, tolerance, total_mass)),
        layout_(layout),
        flops_per_group_(double{kGroupBodies} *
                         std::min(2e3 / std::sqrt(std::sqrt(tolerance)), 20.0 * layout.count)),
        sorter_(device, layout.count),
        balance_(device, layout),
        make_keys_(device.kernel(program, "make_keys")),
        start_tree_(device.kernel(program, "start_tree")),
        walk_(device.kernel(program, walk_kernel_for(softening, tolerance), Shape::kTeams)),
        order_(device.allocate<SortEntry>(layout.count)),
        sources_(device.allocate<float>(size_t{kSourceRows} * layout.stride)) {
    allocate_blocks(layout.count / 8 + 64);
    queue_rounds(4);
  }

  const Array<SortEntry>& order(const Array<double>& state, double dt) override {
    device_.run(make_keys_, {layout_.count, 300}, state, layout_.stride, dt, order_);
    sorter_.sort(order_);
    return order_;
  }

  void accelerate(Array<double>& state, Array<Vector>& imbalance, Array<u32>& counters) override {
    const auto [count, padded, stride] = layout_;
    device_.run(start_tree_, {padded, 30}, state, stride, count, settings_.per_mass_unit, sources_,
                ranges_, counters);
    for (u32 level = 0; level < rounds_; ++level) {
      const u32 blocks = expected_blocks(level);
      const u32 workers = workers_for(blocks);
      device_.run(levels_[level].split, {workers, 1e3 * blocks / workers}, order_, level, workers,
                  capacity_, ranges_, blocks_, counters);
    }
    for (u32 level = rounds_; level-- > 0;) {
      const u32 blocks = expected_blocks(level);
      const u32 workers = workers_for(blocks);
      device_.run(levels_[level].sum, {workers, 4e3 * blocks / workers}, sources_, stride, count,
                  level, workers, capacity_, settings_, ranges_, blocks_, counters);
    }
    device_.run(walk_, {padded / kGroupBodies, flops_per_group_}, state, stride, count, sources_,
                blocks_, settings_, counters);
    balance_.measure(state, imbalance);
  }

  bool needs_estimate() const override { return true; }

  void adapt(std::span<const u32> counters) override {
    const auto blocks = counters.subspan(kLevelBlocks, kMostLevels);
    std::ranges::copy(blocks, last_blocks_.begin());
    if (counters[kStalled] == 0) {
      if (counters[kLevelsUsed] > 0) queue_rounds(counters[kLevelsUsed] + 1);
    } else if (const u32 needed = std::accumulate(blocks.begin(), blocks.end(), 0U);
               needed > capacity_) {
      allocate_blocks(2 * size_t{needed});
    } else if (rounds_ < kMostLevels) {
      queue_rounds(rounds_ + 4);
    } else {
      throw DeviceError("{} did not finish a tree in {} rounds, which always suffice",
                        device_.info().description(), rounds_);
    }
  }

 private:
  // Each level has its own kernels, because each has its own cost.
  struct Level {
    Kernel split, sum;
  };

  void allocate_blocks(size_t capacity) {
    // Links are offsets of 31 bits.
    if (capacity * kBlockFloats > INT32_MAX)
      throw Error("the bodies are too finely clustered for the tree");
    capacity_ = static_cast<u32>(capacity);
    device_.reserve(ranges_, capacity);
    device_.reserve(blocks_, capacity * kBlockFloats);
  }

  void queue_rounds(u32 rounds) {
    rounds_ = std::min<u32>(rounds, kMostLevels);
    while (levels_.size() < rounds_) {
      levels_.push_back(
          {device_.kernel(program, "split_cells"), device_.kernel(program, "sum_cells")});
    }
  }

  // A guess that only sets how the work is shared out.
  u32 expected_blocks(u32 level) const {
    return last_blocks_[0] == 0 ? capacity_ / 4 : last_blocks_[level] + 1;
  }

  // A GPU gets a thread for each child, and some to spare. The CPU's threads take workers by the
  // pack, so a level of few blocks stays with one thread.
  u32 workers_for(u32 blocks) const {
    if (!device_.is_cpu()) return 10 * blocks + 256;
    return std::min<u32>(blocks / 2 + 1, kMaxLanes * device_.host_threads());
  }

  Device& device_;
  TreeSettings settings_;
  Layout layout_;
  double flops_per_group_;
  Sorter sorter_;
  Balance balance_;
  Kernel make_keys_, start_tree_, walk_;
  std::vector<Level> levels_;
  u32 rounds_ = 0;
  u32 capacity_ = 0;
  std::array<u32, kMostLevels> last_blocks_{};
  Array<SortEntry> order_;
  Array<float> sources_, blocks_;
  Array<BodyRange> ranges_;
};

}  // namespace

std::unique_ptr<Gravity> make_gravity(Device& device, const GravitySettings& settings,
                                      Layout layout, double total_mass) {
  if (const std::optional<double> tolerance = cell_tolerance(settings, layout.count)) {
    return std::make_unique<Tree>(device, settings.softening, *tolerance, layout, total_mass);
  }
  return std::make_unique<DirectSum>(device, settings.softening, layout);
}

}  // namespace starwake::nbody
