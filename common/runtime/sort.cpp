#include "common/runtime/sort.hpp"

#include <hwy/contrib/sort/vqsort.h>
#include <omp.h>

#include <algorithm>

namespace starwake {
namespace {

static_assert(sizeof(SortEntry) == sizeof(hwy::uint128_t) && offsetof(SortEntry, key) == 8);

bool sorts_before(const SortEntry& a, const SortEntry& b) {
  return a.key < b.key || (a.key == b.key && a.index < b.index);
}

}  // namespace

void sort_on_host(std::span<SortEntry> entries) {
  thread_local const hwy::Sorter sorter;
  sorter(reinterpret_cast<hwy::uint128_t*>(entries.data()), entries.size(), hwy::SortAscending());
}

// A sample sort: each thread owns one bucket.
struct Sorter::CpuState {
  explicit CpuState(size_t threads) : buckets(threads), counts(threads * threads) {}

  // bounds[b] and bounds[b + 1] enclose bucket b.
  void choose_bounds(const SortEntry* entries, size_t count) {
    constexpr size_t kSamplesPerBucket = 15;
    std::vector<SortEntry> samples(buckets * kSamplesPerBucket);
    for (size_t i = 0; i < samples.size(); ++i) samples[i] = entries[i * count / samples.size()];
    sort_on_host(samples);
    bounds.assign(1, {0, 0});
    for (size_t b = 1; b < buckets; ++b) bounds.push_back(samples[b * kSamplesPerBucket]);
    bounds.push_back({UINT64_MAX, UINT64_MAX});
  }

  size_t bucket_of(const SortEntry& entry, size_t likely) const {
    if (!sorts_before(entry, bounds[likely]) && sorts_before(entry, bounds[likely + 1]))
      return likely;
    return std::upper_bound(bounds.begin(), bounds.end() - 1, entry, sorts_before) -
           bounds.begin() - 1;
  }

  size_t buckets;
  std::vector<SortEntry> bounds;
  std::vector<size_t> counts;  // by part of the input, then by bucket
};

Sorter::Sorter(Device& device, size_t count)
    : device_(device), count_(static_cast<u32>(count)), spare_(device.allocate<SortEntry>(count)) {
  if (device.is_cpu()) {
    constexpr size_t kLeastPerThread = 1024;
    cpu_ = std::make_unique<CpuState>(
        count >= device.host_threads() * kLeastPerThread ? device.host_threads() : 1);
  } else {
    sort_runs_ = device.kernel(runtime_kernels::program, "sort_runs");
    merge_runs_ = device.kernel(runtime_kernels::program, "merge_runs");
  }
}

Sorter::~Sorter() = default;

void Sorter::sort(Array<SortEntry>& entries) {
  cpu_ ? sort_on_cpu(entries) : sort_with_kernels(entries);
}

void Sorter::sort_with_kernels(Array<SortEntry>& entries) {
  // The longest first run, up to 128, that saves a merging pass; else a short one.
  u64 covered = 16;
  while (covered * kSortWays < count_) covered *= kSortWays;
  u32 run = 16;
  while (covered / 16 * run < count_) run *= 2;
  device_.run(sort_runs_, {count_, 4.0 * run}, entries, spare_, count_, run);
  std::swap(entries, spare_);
  for (; run < count_; run *= kSortWays) {
    device_.run(merge_runs_, {count_, 600}, entries, spare_, count_, run);
    std::swap(entries, spare_);
  }
}

void Sorter::sort_on_cpu(Array<SortEntry>& entries) {
  CpuState& state = *cpu_;
  const size_t buckets = state.buckets;
  SortEntry* const in = entries.host_data();
  if (buckets == 1) return sort_on_host({in, count_});

  SortEntry* const out = spare_.host_data();
  state.choose_bounds(in, count_);
  const auto border = [&](size_t part) { return part * count_ / buckets; };
  // Where the entries of `part` start within `bucket`.
  const auto starts = [&](size_t part) {
    std::vector<size_t> start(buckets + 1, count_);
    size_t total = 0;
    for (size_t bucket = 0; bucket < buckets; ++bucket) {
      for (size_t other = 0; other < buckets; ++other) {
        if (other == part) start[bucket] = total;
        total += state.counts[other * buckets + bucket];
      }
    }
    return start;
  };
#pragma omp parallel num_threads(buckets)
  {
#pragma omp for schedule(static)
    for (size_t part = 0; part < buckets; ++part) {
      std::vector<size_t> counts(buckets);
      for (size_t i = border(part), end = border(part + 1); i < end; ++i) {
        ++counts[state.bucket_of(in[i], part)];
      }
      std::ranges::copy(counts, &state.counts[part * buckets]);
    }
#pragma omp for schedule(static)
    for (size_t part = 0; part < buckets; ++part) {
      std::vector<size_t> next = starts(part);
      for (size_t i = border(part), end = border(part + 1); i < end; ++i) {
        out[next[state.bucket_of(in[i], part)]++] = in[i];
      }
    }
#pragma omp for schedule(static) nowait
    for (size_t bucket = 0; bucket < buckets; ++bucket) {
      const std::vector<size_t> start = starts(0);
      sort_on_host({out + start[bucket], out + start[bucket + 1]});
    }
  }
  std::swap(entries, spare_);
}

}  // namespace starwake
