#include "common/app/session.hpp"

#include <atomic>
#include <climits>
#include <csignal>
#include <cstdio>
#include <ctime>

namespace starwake {
namespace {

std::atomic<int> caught_signal = 0;

void request_stop(int number) {
  caught_signal = number;
  std::signal(number, SIG_DFL);
}

}  // namespace

const char* version() { return STARWAKE_VERSION; }

void catch_stop_signals() {
  std::signal(SIGINT, request_stop);
  std::signal(SIGTERM, request_stop);
  std::signal(SIGXFSZ, SIG_IGN);  // a file size limit then fails the write, as a full disk does
}

int stop_signal() { return caught_signal; }

int run_session(Session& session, const std::function<int()>& body) {
  const auto fail = [&](std::string_view message, int status) {
    return session.finish(status, message);
  };
  try {
    const int status = body();
    if (std::fflush(stdout) != 0) return fail("the standard output cannot be written", 1);
    return session.finish(status, "");
  } catch (const Interrupted&) {
    return session.finish_interrupted();
  } catch (const DeviceError& error) {
    return session.finish_without_device(error);
  } catch (const ExitError& error) {
    return fail(error.what(), error.status());
  } catch (const std::bad_alloc&) {
    return fail("there is not enough memory for this job", 1);
  } catch (const std::exception& error) {
    return fail(error.what(), 1);
  }
}

int run_subcommand(std::string_view program, std::span<const Subcommand> commands,
                   const Words& words, Session& session) {
  const std::string first = words.empty() ? "" : words[0];
  std::string usage = fmt::format("Usage: {} COMMAND [--help] ...\n\n", program);
  for (const Subcommand& command : commands) {
    if (command.name == first) return command.run({words.begin() + 1, words.end()}, session);
    usage += fmt::format("  {:12}{}\n", command.name, command.summary);
  }
  const bool asked = first == "--help" || first == "-?";
  std::fputs(usage.c_str(), asked ? stdout : stderr);
  return asked ? 0 : 1;
}

void add_compute_options(CommandLine& line, ComputeOptions& options, const OptionNames& names) {
  using Text = const std::string&;
  const auto index = [](Text text) { return static_cast<int>(integer_value(text, 0, INT_MAX)); };
  line.group("Where to compute (the result is the same everywhere):");
  line.value("backend", "NAME", "auto (default), cpu, opencl or cuda",
             [&](Text text) { options.backend = backend_named(text); });
  line.value(names.threads, "N", "CPU threads; default all",
             [&](Text text) { options.threads = static_cast<int>(integer_value(text, 0, 1024)); });
  line.value("simd", "NAME", "scalar, avx2, avx512 or neon; default the best present",
             [&](Text text) { options.simd = simd_named(text); });
  line.value("d,device", "N", "device number, as in `starwake devices`",
             [&, index](Text text) { options.device = index(text); });
  line.value(names.platform, "N", "OpenCL platform number",
             [&, index](Text text) { options.platform = index(text); });
  line.value("platform-vendor", "TEXT", "prefer devices of this vendor", options.platform_vendor);
  line.value(names.frequency, "HZ", "GPU launches a second; default 60",
             [&](Text text) { options.target_frequency = number_value(text, 1e-3, 1e6); });
  line.flag("r,non-responsive", "do not cut GPU work into chunks",
            [&] { options.responsive = false; });
  line.value(names.wait_factor, "X", "share of a launch to sleep through; default 0.75",
             [&](Text text) { options.wait_factor = number_value(text, 0, 10); });
  line.value(names.polling_mode, "N",
             "-2: sleep and poll (default); -1: the driver's wait; 0: sleep, then the driver's "
             "wait; above 0: poll every N ms",
             [&](Text text) {
               options.polling_mode = static_cast<int>(integer_value(text, INT_MIN, 1000));
             });
}

void add_compute_options(CommandLine& line, ComputeOptions& options) {
  add_compute_options(
      line, options,
      {"nthreads", "platform", "gpu-target-frequency", "gpu-wait-factor", "gpu-polling-mode"});
}

void add_checkpoint_options(CommandLine& line, AppOptions& options, const char* file_name,
                            const char* interval_name) {
  line.group("Checkpoints:");
  line.value(file_name, "FILE", "default " + options.checkpoint_file, options.checkpoint_file);
  line.value(interval_name, "S", "seconds between checkpoints; default 900; negative: never",
             [&](const std::string& text) {
               options.checkpoint_interval = number_value(text, -1e9, 1e9);
             });
  line.flag("i,ignore-checkpoint", "start afresh", options.ignore_checkpoint);
  line.flag("k,gpu-disable-checkpointing", "write none while on a GPU",
            [&] { options.gpu_checkpoints = false; });
}

void add_report_options(CommandLine& line, AppOptions& options, const char* version_name) {
  line.group("Reports:");
  line.value("result", "FILE", "write every result at full precision, as JSON",
             options.result_file);
  line.flag("verbose", "name the device and the time taken", options.verbose);
  line.flag(version_name, "print the version", options.show_version);
  line.flag("copyright", "print the licence", options.show_copyright);
}

bool print_version(Session& session, const AppOptions& options, const char* program) {
  if (options.show_version) session.report(fmt::format("{} {}\n", program, version()));
  if (options.show_copyright) {
    session.report(
        "Copyright (c) 2027 the Starwake developers. Free software under the MIT licence.\n");
  }
  return options.show_version || options.show_copyright;
}

u32 default_seed(const Session& session) {
  return session.is_volunteer() ? 0 : static_cast<u32>(std::time(nullptr));
}

}  // namespace starwake
