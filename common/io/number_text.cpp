#include "common/io/number_text.hpp"

#include <fmt/core.h>

#include <array>
#include <bit>
#include <charconv>
#include <cmath>

#include "kernels/types.h"

namespace starwake {
namespace {

constexpr auto kPowersOfTen = [] {
  std::array<u64, 16> powers{1};
  for (size_t i = 1; i < powers.size(); ++i) powers[i] = 10 * powers[i - 1];
  return powers;
}();

// The product of a number in [0, 1) and the scale is exact in 128 bits. A tie goes to the even
// side.
u64 rounded_product(double fraction, u64 scale) {
  constexpr u64 kHiddenBit = u64{1} << 52;
  const auto bits = std::bit_cast<u64>(fraction);
  const u64 shift = 1075 - (bits >> 52);
  if (shift > 120) return 0;
  const __uint128_t product = __uint128_t{bits % kHiddenBit + kHiddenBit} * scale;
  const __uint128_t half = __uint128_t{1} << (shift - 1);
  return static_cast<u64>((product + half - 1 + (product >> shift & 1)) >> shift);
}

}  // namespace

void append_fixed(std::string& text, double value, int decimals, long width) {
  const double size = std::fabs(value);
  if (!(size < 1e18)) {
    text += fmt::format("{:>{}.{}f}", value, width, decimals);
    return;
  }
  const u64 scale = kPowersOfTen.at(decimals);
  const auto whole = static_cast<u64>(size);
  const u64 part = rounded_product(size - static_cast<double>(whole), scale);
  const u64 carry = part == scale ? 1 : 0;
  std::array<char, 40> digits{'-'};
  char* const point =
      std::to_chars(&digits[std::signbit(value) ? 1 : 0], digits.end(), whole + carry).ptr;
  // A leading 1 keeps the zeros after the point, and then makes way for it.
  char* const end = std::to_chars(point, digits.end(), part + (1 - carry) * scale).ptr;
  *point = '.';
  const long length = end - digits.data();
  if (length < width) text.append(width - length, ' ');
  text.append(digits.data(), length);
}

}  // namespace starwake
