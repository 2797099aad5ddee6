// What the times of its launches have shown about one kernel's speed on one device.
#pragma once

#include <algorithm>

namespace starwake {

class KernelPace {
 public:
  // Before any launch, only the device's peak is known.
  explicit KernelPace(double peak_flops = 1) : latest_(1 / peak_flops) {}

  bool is_timed() const { return is_timed_; }
  double expected_seconds(double flops) const { return flops * latest_; }

  // What chunks are sized by. Items differ in cost, so dear ones may follow a chunk of cheap ones.
  double cautious_seconds(double flops) const {
    return flops * std::clamp(dearest_, latest_, kMostCaution * latest_);
  }

  // Work that needed no cutting may be so small that its time is all latency, so it adds no
  // caution.
  void learn(double flops, double seconds, bool was_cut) {
    const double measured = seconds / flops;
    // Drivers compile or load a kernel at its first launch.
    latest_ = is_timed_ ? measured : std::min(measured, 4 * latest_);
    dearest_ = std::max(kMemory * dearest_, was_cut && is_timed_ ? measured : 0);
    is_timed_ = true;
  }

 private:
  static constexpr double kMemory = 0.98;    // from one timed launch to the next
  static constexpr double kMostCaution = 8;  // a host that was held up must not cost much

  double latest_;  // in seconds for one flop
  double dearest_ = 0;
  bool is_timed_ = false;
};

}  // namespace starwake
