// The errors that Starwake's libraries throw. Messages are whole sentences for the user.
#pragma once

#include <fmt/core.h>

#include <stdexcept>

namespace starwake {

class Error : public std::runtime_error {
 public:
  template <class... Args>
  explicit Error(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

// A compute device is missing, busy, lost or wrong. The job itself may be sound.
class DeviceError : public Error {
 public:
  using Error::Error;
};

// The host asked the run to stop; see Host::yield.
class Interrupted : public std::runtime_error {
 public:
  Interrupted() : std::runtime_error("interrupted") {}
};

}  // namespace starwake
