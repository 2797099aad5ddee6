// What the parts of the extension module share. The typed interface is in starwake/*.py.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/stl.h>
#include <pybind11/stl/filesystem.h>

#include <cfenv>
#include <mutex>

#include "common/runtime/choice.hpp"

namespace starwake::python {

namespace py = pybind11;
using namespace py::literals;

using Texts = std::vector<std::string>;

template <class T = double>
using Values = py::array_t<T, py::array::c_style | py::array::forcecast>;

// Sends notes to the logger "starwake", and raises what a signal's handler raises. It is called
// without the GIL.
class PythonHost : public Host {
 public:
  void note(std::string_view line) override;
  void yield() override;

 private:
  Stopwatch since_checked_;
};

// Some libraries set flush-to-zero for the whole process as they load, which would change results.
class DefaultArithmetic {
 public:
  DefaultArithmetic() {
    std::fegetenv(&callers_);
    std::fesetenv(FE_DFL_ENV);
  }
  DefaultArithmetic(const DefaultArithmetic&) = delete;
  DefaultArithmetic& operator=(const DefaultArithmetic&) = delete;
  ~DefaultArithmetic() { std::fesetenv(&callers_); }

 private:
  std::fenv_t callers_{};
};

// For the definition of every function that reads or computes.
constexpr py::call_guard<DefaultArithmetic> kSameBits;

template <class Work>
auto without_gil(const Work& work) {
  const py::gil_scoped_release released;
  return work();
}

// A device that stays open between calls, and takes one call at a time.
class Worker {
 public:
  explicit Worker(ComputeOptions options) : options_(std::move(options)) {}

  template <class Work>
  auto run(const Work& work) {
    return without_gil([&] {
      const std::scoped_lock lock(mutex_);
      return work();
    });
  }

  // These are for use within `run`. The first call of `device` chooses it for that much work.
  Host& host() { return host_; }
  Device& device(double flops);

 private:
  ComputeOptions options_;
  PythonHost host_;
  std::mutex mutex_;
  std::unique_ptr<Device> device_;
};

void define_separation(py::module_& module);
void define_nbody(py::module_& module);

}  // namespace starwake::python
