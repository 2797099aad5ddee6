// The kernel language on Highway: a varying value is 16 lanes of any type on any instruction set,
// held in as many vectors as that takes. The independent vectors also hide latency.
// Include this inside a Highway target's namespace, on targets that have a fused multiply-add.
using uniform::add_atomically, uniform::set_team_bits, uniform::team_barrier, uniform::team_thread;
using uniform::bits_d, uniform::bits_f, uniform::from_bits_d, uniform::from_bits_f;
using uniform::count_bits, uniform::leading_zeros;
using uniform::fabs, uniform::floor, uniform::fma, uniform::sqrt;
namespace hn = hwy::HWY_NAMESPACE;

#undef LANES
#undef fma_negated
#define LANES 16
#define EACH_PART(T) UNROLL for (size_t k = 0; k < kParts<T>; ++k)

template <class T>
using Tag = hn::ScalableTag<T>;
template <class T>
constexpr size_t kWidth = hn::MaxLanes(Tag<T>());
template <class T>
constexpr size_t kParts = LANES / kWidth<T>;

template <class T>
struct Pack {
  hn::Vec<Tag<T>> part[kParts<T>];
  Pack() = default;
  FUNCTION Pack(T value) {
    EACH_PART(T) part[k] = hn::Set(Tag<T>(), value);
  }
};

template <class T>
struct PackMask {
  // Written out, because GCC compiles an implicit constructor without the target's features.
  HWY_INLINE PackMask() {}
  hn::Mask<Tag<T>> part[kParts<T>];
};

using vd = Pack<double>;
using vf = Pack<float>;
using vu32 = Pack<u32>;
using vu64 = Pack<u64>;
using vmask = PackMask<double>;
using vfmask = PackMask<float>;

// Returns the result whose part k is `expression`.
#define RETURN_PARTS(Result, T, expression) \
  Result result;                            \
  EACH_PART(T) result.part[k] = expression; \
  return result

#define UNARY(Result, name, Operand, T, operation) \
  FUNCTION Result name(Operand a) { RETURN_PARTS(Result, T, operation(a.part[k])); }
#define BINARY(Result, name, Operand, T, operation)           \
  FUNCTION Result name(Operand a, Operand b) {                \
    RETURN_PARTS(Result, T, operation(a.part[k], b.part[k])); \
  }
#define TERNARY(T, name, First, operation)                                \
  FUNCTION Pack<T> name(First a, Pack<T> b, Pack<T> c) {                  \
    RETURN_PARTS(Pack<T>, T, operation(a.part[k], b.part[k], c.part[k])); \
  }
#define BIT_CAST(To, name, From)                                   \
  FUNCTION Pack<To> name(Pack<From> a) {                           \
    RETURN_PARTS(Pack<To>, To, hn::BitCast(Tag<To>(), a.part[k])); \
  }

#define PACK_OF_ANY(T, suffix)                                            \
  FUNCTION Pack<T> load_##suffix(const T* from) {                         \
    RETURN_PARTS(Pack<T>, T, hn::LoadU(Tag<T>(), from + k * kWidth<T>));  \
  }                                                                       \
  FUNCTION void store_##suffix(T* to, Pack<T> value) {                    \
    EACH_PART(T) hn::StoreU(value.part[k], Tag<T>(), to + k * kWidth<T>); \
  }                                                                       \
  TERNARY(T, choose_##suffix, PackMask<T>, hn::IfThenElse);               \
  BINARY(Pack<T>, operator+, Pack<T>, T, hn::Add);                        \
  BINARY(Pack<T>, operator-, Pack<T>, T, hn::Sub);                        \
  BINARY(PackMask<T>, operator==, Pack<T>, T, hn::Eq);                    \
  BINARY(PackMask<T>, operator<, Pack<T>, T, hn::Lt);                     \
  BINARY(PackMask<T>, operator>, Pack<T>, T, hn::Gt);                     \
  BINARY(PackMask<T>, operator&&, PackMask<T>, T, hn::And);               \
  BINARY(PackMask<T>, operator||, PackMask<T>, T, hn::Or);                \
  UNARY(PackMask<T>, operator!, PackMask<T>, T, hn::Not);                 \
  FUNCTION void operator+=(Pack<T>& a, Pack<T> b) { a = a + b; }          \
  FUNCTION void operator-=(Pack<T>& a, Pack<T> b) { a = a - b; }

PACK_OF_ANY(u32, u32);
PACK_OF_ANY(u64, u64);
PACK_OF_ANY(float, f);
PACK_OF_ANY(double, d);

// min and max give their second argument for NaN and for equal zeros, as x86's instructions do.
#if HWY_ARCH_X86
#define LESSER(a, b) hn::Min(a, b)
#define GREATER(a, b) hn::Max(a, b)
#else
#define LESSER(a, b) hn::IfThenElse(hn::Lt(a, b), a, b)
#define GREATER(a, b) hn::IfThenElse(hn::Gt(a, b), a, b)
#endif

#define PACK_OF_REALS(T, Bits, suffix)                 \
  BINARY(Pack<T>, operator*, Pack<T>, T, hn::Mul);     \
  BINARY(Pack<T>, operator/, Pack<T>, T, hn::Div);     \
  BINARY(PackMask<T>, operator<=, Pack<T>, T, hn::Le); \
  BINARY(PackMask<T>, operator>=, Pack<T>, T, hn::Ge); \
  BINARY(Pack<T>, min_##suffix, Pack<T>, T, LESSER);   \
  BINARY(Pack<T>, max_##suffix, Pack<T>, T, GREATER);  \
  UNARY(Pack<T>, operator-, Pack<T>, T, hn::Neg);      \
  UNARY(Pack<T>, fabs, Pack<T>, T, hn::Abs);           \
  UNARY(Pack<T>, sqrt, Pack<T>, T, hn::Sqrt);          \
  UNARY(Pack<T>, floor, Pack<T>, T, hn::Floor);        \
  TERNARY(T, fma, Pack<T>, hn::MulAdd);                \
  TERNARY(T, fma_negated, Pack<T>, hn::NegMulAdd);     \
  BIT_CAST(Bits, bits_##suffix, T);                    \
  BIT_CAST(T, from_bits_##suffix, Bits)

PACK_OF_REALS(float, u32, f);
PACK_OF_REALS(double, u64, d);

#define PACK_OF_INTEGERS(T)                                        \
  BINARY(Pack<T>, operator&, Pack<T>, T, hn::And);                 \
  BINARY(Pack<T>, operator|, Pack<T>, T, hn::Or);                  \
  BINARY(Pack<T>, operator^, Pack<T>, T, hn::Xor);                 \
  FUNCTION Pack<T> operator<<(Pack<T> a, int bits) {               \
    RETURN_PARTS(Pack<T>, T, hn::ShiftLeftSame(a.part[k], bits));  \
  }                                                                \
  FUNCTION Pack<T> operator>>(Pack<T> a, int bits) {               \
    RETURN_PARTS(Pack<T>, T, hn::ShiftRightSame(a.part[k], bits)); \
  }

PACK_OF_INTEGERS(u32);
PACK_OF_INTEGERS(u64);
BINARY(vu32, min_u32, vu32, u32, hn::Min);

FUNCTION vu64 min_high_half(vu64 x, u32 limit) {
  const auto limits = hn::BitCast(Tag<u32>(), hn::Set(Tag<u64>(), u64{limit} << 32 | UINT32_MAX));
  RETURN_PARTS(vu64, u64,
               hn::BitCast(Tag<u64>(), hn::Min(hn::BitCast(Tag<u32>(), x.part[k]), limits)));
}

FUNCTION vu32 lane_indices(u32 first) {
  RETURN_PARTS(vu32, u32, hn::Iota(Tag<u32>(), first + k * kWidth<u32>));
}

// Two wide vectors make one narrow one, and back.
#define NARROWED(Narrow, convert, a)                                                \
  hn::Combine(Tag<Narrow>(), convert(hn::Half<Tag<Narrow>>(), (a).part[2 * k + 1]), \
              convert(hn::Half<Tag<Narrow>>(), (a).part[2 * k]))
#define WIDENED(Wide, Narrow, a)                                                             \
  hn::PromoteTo(Tag<Wide>(), k % 2 ? hn::UpperHalf(hn::Half<Tag<Narrow>>(), (a).part[k / 2]) \
                                   : hn::LowerHalf((a).part[k / 2]))

FUNCTION vf to_float(vd x) { RETURN_PARTS(vf, float, NARROWED(float, hn::DemoteTo, x)); }
FUNCTION vu32 low_half(vu64 x) { RETURN_PARTS(vu32, u32, NARROWED(u32, hn::TruncateTo, x)); }
FUNCTION vd to_double(vf x) { RETURN_PARTS(vd, double, WIDENED(double, float, x)); }
FUNCTION vu64 widen(vu32 x) { RETURN_PARTS(vu64, u64, WIDENED(u64, u32, x)); }
FUNCTION vu32 to_index(vd x) { return low_half(bits_d(floor(x) + 0x1p52)); }

// AVX2's gathers are slower than single loads on most processors.
#undef PACK_GATHER
#if HWY_MAX_BYTES < 64
#define PACK_GATHER(T, suffix, Index, indices)                                     \
  FUNCTION Pack<T> gather_##suffix(const T* from, vu32 index) {                    \
    u32 at[LANES];                                                                 \
    T values[LANES];                                                               \
    store_u32(at, index);                                                          \
    UNROLL for (int lane = 0; lane < LANES; ++lane) values[lane] = from[at[lane]]; \
    return load_##suffix(values);                                                  \
  }
#else
#define PACK_GATHER(T, suffix, Index, indices)                                            \
  FUNCTION Pack<T> gather_##suffix(const T* from, vu32 index) {                           \
    const auto at = indices;                                                              \
    RETURN_PARTS(Pack<T>, T,                                                              \
                 hn::GatherIndex(Tag<T>(), from, hn::BitCast(Tag<Index>(), at.part[k]))); \
  }
#endif

PACK_GATHER(float, f, int32_t, index);
PACK_GATHER(double, d, int64_t, widen(index));
PACK_GATHER(u64, u64, int64_t, widen(index));

// Lane by lane, a first and a second value side by side.
FUNCTION void store_pairs(u64* to, vu64 first, vu64 second) {
  EACH_PART(u64)
    hn::StoreInterleaved2(first.part[k], second.part[k], Tag<u64>(), to + 2 * k * kWidth<u64>);
}

// Claims a cache line that will soon be written. One that other cores have read is slow to get.
FUNCTION void prepare_to_write(const float* place) {
#if HWY_ARCH_X86
  asm("prefetchw %0" : : "m"(*place));  // the builtin gives this only with a flag for all the code
#else
  __builtin_prefetch(place, 1);
#endif
}

// OpenCL C needs other functions for each kind of memory.
FUNCTION vf load_private(const float* from) { return load_f(from); }
FUNCTION vf load_local(const float* from) { return load_f(from); }
FUNCTION void store_private(float* to, vf value) { store_f(to, value); }
FUNCTION void store_local(float* to, vf value) { store_f(to, value); }
FUNCTION void store_local_d(double* to, vd value) { store_d(to, value); }

// The rest works across lanes.

FUNCTION bool any_lane(vmask mask) {
  auto joined = mask.part[0];
  EACH_PART(double) joined = hn::Or(joined, mask.part[k]);
  return !hn::AllFalse(Tag<double>(), joined);
}

FUNCTION float greatest_lane(vf x) {
  auto greatest = x.part[0];
  EACH_PART(float) greatest = hn::Max(greatest, x.part[k]);
  return hn::GetLane(hn::MaxOfLanes(Tag<float>(), greatest));
}

// Bit i is lane i.
FUNCTION u32 lane_bits(vfmask mask) {
  u32 bits = 0;
  EACH_PART(float) {
    uint8_t bytes[8] = {};
    hn::StoreMaskBits(Tag<float>(), mask.part[k], bytes);
    bits |= (bytes[0] | (kWidth<float> > 8 ? u32{bytes[1]} << 8 : 0)) << (k * kWidth<float>);
  }
  return bits;
}

FUNCTION u32 lane_bits_u32(PackMask<u32> mask) {
  vfmask same;
  EACH_PART(float) same.part[k] = hn::RebindMask(Tag<float>(), mask.part[k]);
  return lane_bits(same);
}

FUNCTION vfmask lanes_of(u32 bits) {
  vfmask mask;
  EACH_PART(float) {
    const u32 own = bits >> (k * kWidth<float>);
    const uint8_t bytes[8] = {static_cast<uint8_t>(own), static_cast<uint8_t>(own >> 8)};
    mask.part[k] = hn::LoadMaskBits(Tag<float>(), bytes);
  }
  return mask;
}

// Lanes 0 to 7 are one run of floats, and lanes 8 to 15 another. A single lane is lane slot % 16.
#define EIGHTS_PART ((k * kWidth<float> < 8 ? first_start : second_start) + k * kWidth<float> % 8)

FUNCTION vf load_eights(const float* from, u32 first_start, u32 second_start, u32 /*slot*/) {
#if HWY_MAX_BYTES == 64
  const hn::Half<Tag<float>> half;
  RETURN_PARTS(vf, float,
               hn::Combine(Tag<float>(), hn::LoadU(half, from + second_start),
                           hn::LoadU(half, from + first_start)));
#else
  RETURN_PARTS(vf, float, hn::LoadU(Tag<float>(), from + EIGHTS_PART));
#endif
}

FUNCTION void store_eights(float* to, u32 first_start, u32 second_start, u32 /*slot*/, vf value) {
#if HWY_MAX_BYTES == 64
  const hn::Half<Tag<float>> half;
  hn::StoreU(hn::LowerHalf(value.part[0]), half, to + first_start);
  hn::StoreU(hn::UpperHalf(half, value.part[0]), half, to + second_start);
#else
  EACH_PART(float) hn::StoreU(value.part[k], Tag<float>(), to + EIGHTS_PART);
#endif
}

// Stores the lanes whose bits are set one after another. May write a whole pack.
FUNCTION void append_lanes(float* to, u32 bits, vf value) {
  EACH_PART(float) {
    const u32 own = (bits >> (k * kWidth<float>)) & ((1U << kWidth<float>)-1);
#if HWY_MAX_BYTES == 64
    const uint8_t bytes[8] = {static_cast<uint8_t>(own), static_cast<uint8_t>(own >> 8)};
    hn::StoreU(hn::CompressBits(value.part[k], bytes), Tag<float>(), to);
#else
    // Under GCC, Highway 1.0's own table for this is copied to the stack at every call.
    const auto order = hn::SetTableIndices(Tag<float>(), uniform::kSetBits[own].data());
    hn::StoreU(hn::TableLookupLanes(value.part[k], order), Tag<float>(), to);
#endif
    to += count_bits(own);
  }
}
