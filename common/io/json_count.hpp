#pragma once

#include <cstdint>
#include <limits>
#include <utility>

#include "common/error.hpp"

namespace starwake {

// A JSON value as a count. The library would cast any number, which is undefined beyond the range.
template <class Integer, class Json>
Integer json_count(const Json& value) {
  const auto count = value.is_number_integer() ? value.template get<std::uint64_t>() : UINT64_MAX;
  if (count == UINT64_MAX || std::cmp_greater(count, std::numeric_limits<Integer>::max()))
    throw Error("a count is not a whole number within its range");
  return static_cast<Integer>(count);
}

}  // namespace starwake
