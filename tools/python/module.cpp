#include "tools/python/module.hpp"

#include <omp.h>
#include <pthread.h>

#include "common/app/session.hpp"

namespace starwake::python {
namespace {

// A message may quote a file in any encoding.
py::object text_of(std::string_view bytes) {
  return py::bytes(bytes.data(), bytes.size()).attr("decode")("utf-8", "replace");
}

void translate(std::exception_ptr thrown) {
  try {
    std::rethrow_exception(std::move(thrown));
  } catch (const Error& error) {
    const char* name =
        dynamic_cast<const DeviceError*>(&error) != nullptr ? "DeviceError" : "Error";
    py::set_error(py::module_::import("starwake").attr(name), text_of(error.what()));
  }
}

ComputeOptions compute_options(const std::optional<std::string>& backend, int threads,
                               std::optional<int> device, std::optional<int> platform) {
  if (threads < 0 || threads > 1024) throw Error("threads must be from 0 to 1024, not {}", threads);
  ComputeOptions options = options_from_environment();
  if (backend) options.backend = backend_named(*backend);
  options.threads = threads;
  options.device = device;
  options.platform = platform;
  return options;
}

}  // namespace

void PythonHost::note(std::string_view line) {
  const py::gil_scoped_acquire acquired;
  py::module_::import("logging").attr("getLogger")("starwake").attr("warning")("%s", text_of(line));
}

void PythonHost::yield() {
  // A busy Python thread makes each request for the GIL wait for 5 ms.
  constexpr double kCheckSeconds = 0.2;
  if (since_checked_.seconds() < kCheckSeconds) return;
  const py::gil_scoped_acquire acquired;
  since_checked_ = {};
  if (PyErr_CheckSignals() != 0) throw py::error_already_set();
}

Device& Worker::device(double flops) {
  if (!device_)
    run_on_device(options_, flops, host_,
                  [&](Device& opened) { device_ = std::make_unique<Device>(std::move(opened)); });
  return *device_;
}

}  // namespace starwake::python

PYBIND11_MODULE(_core, module) {
  using namespace starwake;
  using namespace starwake::python;
  // A child of `multiprocessing` would wait for ever for OpenMP threads that it does not inherit.
  pthread_atfork([] { omp_pause_resource_all(omp_pause_hard); }, nullptr, nullptr);
  py::register_local_exception_translator(translate);
  module.attr("version") = version();
  py::class_<ComputeOptions>(module, "Compute").def(py::init(&compute_options));
  define_separation(module);
  define_nbody(module);
}
