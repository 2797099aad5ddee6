// The CPU as a backend: kernels run at once, on Highway's vectors and OpenMP's threads.
#include <hwy/targets.h>
#include <omp.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "common/error.hpp"
#include "common/runtime/backend.hpp"

namespace starwake {
namespace {

class CpuBuffer : public Buffer {
 public:
  // calloc leaves untouched pages unmapped, so spare capacity costs no memory.
  explicit CpuBuffer(size_t bytes) : block_(std::calloc(bytes + kAlignment, 1), std::free) {
    if (!block_) throw std::bad_alloc();
    size_t space = bytes + kAlignment;
    data_ = block_.get();
    std::align(kAlignment, bytes, data_, space);
  }
  const void* handle() const override { return &data_; }

 private:
  static constexpr size_t kAlignment = 64;
  std::unique_ptr<void, decltype(&std::free)> block_;
  void* data_;
};

char* bytes_of(const Buffer& buffer) { return *static_cast<char* const*>(buffer.handle()); }

class CpuBackend : public Backend {
 public:
  CpuBackend(Simd simd, int threads) : simd_(simd), threads_(threads) {}

  std::unique_ptr<Buffer> allocate(size_t bytes) override {
    return std::make_unique<CpuBuffer>(bytes);
  }
  void write(Buffer& to, size_t offset, const void* from, size_t bytes) override {
    std::memcpy(bytes_of(to) + offset, from, bytes);
  }
  void read(const Buffer& from, size_t offset, void* to, size_t bytes) override {
    std::memcpy(to, bytes_of(from) + offset, bytes);
  }
  void copy(const Buffer& from, Buffer& to, size_t bytes) override {
    std::memcpy(bytes_of(to), bytes_of(from), bytes);
  }
  bool is_idle() override { return true; }
  void finish() override {}

  Launcher kernel(const Program& program, std::string_view name) override {
    return [this, kernel = cpu_kernel(program, name, simd_)](const Launch& launch) {
      run(kernel, launch);
    };
  }

 private:
  void run(const CpuKernel& kernel, const Launch& launch) const {
    kernel.check(launch.arguments);
    // A piece should outlast the cost of handing it out, yet leave every thread several.
    constexpr double kShortestPiece = 2e-6;
    const double pieces_per_thread = launch.shape == Shape::kTeams ? 64 : 16;
    const double wished = std::clamp(launch.expected_seconds * threads_ / kShortestPiece, 1.0,
                                     threads_ == 1 ? 1 : threads_ * pieces_per_thread);
    const u32 items = launch.end - launch.first;
    const ChunkPlan pieces(items, launch.shape == Shape::kTeams ? 1 : kMaxLanes, wished, 1);
    const auto run_piece = [&](u64 piece) {
      kernel.run(launch.first + pieces.border(piece), launch.first + pieces.border(piece + 1),
                 launch.arguments.data());
    };
    if (pieces.count() == 1) return run_piece(0);
    // Short launches keep each range on the same thread every time, and so in its cache.
    const bool uneven = launch.shape == Shape::kTeams || launch.expected_seconds > 1e-3;
    omp_set_schedule(uneven ? omp_sched_dynamic : omp_sched_static, 0);
#pragma omp parallel for num_threads(threads_) schedule(runtime)
    for (u64 piece = 0; piece < pieces.count(); ++piece) run_piece(piece);
  }

  Simd simd_;
  int threads_;
};

}  // namespace

void CpuKernel::check(std::span<const Argument> arguments) const {
  if (!std::ranges::equal(arguments, argument_sizes, {}, &Argument::size))
    throw std::logic_error(fmt::format("wrong arguments for kernel {}", name));
}

CpuKernel cpu_kernel(const Program& program, std::string_view name, Simd simd) {
  const std::vector<CpuKernel> kernels = program.cpu_kernels(simd);
  const auto found = std::ranges::find(kernels, name, &CpuKernel::name);
  if (found == kernels.end()) throw std::logic_error(fmt::format("no kernel {}", name));
  return *found;
}

std::vector<Simd> supported_simd() {
  const int64_t targets = hwy::SupportedTargets() & HWY_TARGETS;
  std::vector<Simd> sets;
  if ((targets & HWY_AVX3) != 0) sets.push_back(Simd::kAvx512);
  if ((targets & HWY_AVX2) != 0) sets.push_back(Simd::kAvx2);
  if ((targets & HWY_NEON) != 0) sets.push_back(Simd::kNeon);
  sets.push_back(Simd::kScalar);
  return sets;
}

Candidate cpu_candidate(const ComputeOptions& options) {
  const std::vector<Simd> sets = supported_simd();
  const Simd simd = options.simd.value_or(sets.front());
  if (std::ranges::count(sets, simd) == 0) {
    throw Error("this processor lacks {}; its best is {}", name_of(simd), name_of(sets.front()));
  }
  const int threads = options.threads > 0 ? options.threads : omp_get_max_threads();
  DeviceInfo info;
  info.name = fmt::format("{}, {} thread{}", name_of(simd), threads, threads == 1 ? "" : "s");
  info.occupancy = {kMaxLanes, 16, static_cast<u32>(threads)};
  info.flops = threads * (simd == Simd::kScalar ? 1e9 : 1.5e10);
  info.memory = info.largest_allocation = SIZE_MAX;
  return {info, [=] { return std::make_unique<CpuBackend>(simd, threads); }};
}

}  // namespace starwake
