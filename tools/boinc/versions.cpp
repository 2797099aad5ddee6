#include "tools/boinc/versions.hpp"

#include <boinc/version.h>
#include <sys/utsname.h>

#include <algorithm>
#include <sstream>

#include "common/app/session.hpp"
#include "tools/boinc/layout.hpp"
#include "tools/boinc/process.hpp"

namespace starwake::boinc {
namespace {

namespace fs = std::filesystem;

constexpr size_t kProgramSizeLimit = 1 << 30;

// The client goes by parts of a plan class's name, so these must keep BOINC's words.
struct Gpu {
  const char* name;
  const char* plan;
  const char* client_type;
};
constexpr Gpu kGpus[] = {{"nvidia", "opencl_nvidia", "NVIDIA"},
                         {"amd", "opencl_ati", "ATI"},
                         {"intel", "opencl_intel_gpu", "intel_gpu"}};

// Every Linux has these, and a GPU's driver needs its own system's.
constexpr std::string_view kSystemLibraries[] = {"libc.so", "libm.so", "libstdc++.so",
                                                 "libgcc_s.so"};

struct File {
  std::string logical_name;
  std::string physical_name;  // with a digest, because BOINC's files may never change
  std::string contents;
};

File file_at(const Path& path) {
  std::string contents = read_file(path, kProgramSizeLimit);
  const std::string name = path.filename();
  return {name, fmt::format("{}_{}", name, Digest().add(contents).hex().substr(0, 12)),
          std::move(contents)};
}

// The executable, then the libraries that must go with it.
std::vector<File> files_of(const Path& program) {
  std::vector<File> files = {file_at(program)};
  std::istringstream lines(output_of({"ldd", fs::absolute(program)}));
  for (std::string line; std::getline(lines, line);) {
    const size_t arrow = line.find(" => ");
    if (arrow == std::string::npos) continue;
    const size_t address = line.rfind(" (");
    if (address == std::string::npos) throw Error("{} needs{}", program.string(), line);
    const Path path = line.substr(arrow + 4, address - arrow - 4);
    const auto names = [&](std::string_view name) {
      return path.filename().string().starts_with(name);
    };
    if (std::ranges::none_of(kSystemLibraries, names)) files.push_back(file_at(path));
  }
  return files;
}

// The highest N of any symbol version `prefix`N that the files name.
int newest(const std::vector<File>& files, const std::string& prefix) {
  int most = 0;
  for (const File& file : files) {
    const std::string& text = file.contents;
    for (size_t at = 0; (at = text.find(prefix, at)) != std::string::npos;)
      most = std::max(most, static_cast<int>(std::strtol(&text[at += prefix.size()], nullptr, 10)));
  }
  return most;
}

std::string platform() {
  utsname system{};
  uname(&system);
  const std::string machine = system.machine;
  return machine + (machine == "x86_64" ? "-pc-linux-gnu" : "-unknown-linux-gnu");
}

// BOINC's parsers want an element on a line of its own.
std::string leaf(std::string_view tag, const auto& value) {
  return fmt::format("<{0}>{1}</{0}>\n", tag, value);
}

std::string node(std::string_view tag, const std::string& children) {
  std::istringstream lines(children);
  std::string indented = "\n";
  for (std::string line; std::getline(lines, line);) indented += "    " + line + "\n";
  return leaf(tag, indented);
}

// A library is copied into the slot under its own name, where the client's library path finds it.
std::string use_of(const File& file, bool is_main, const char* name_tag) {
  return is_main ? "<main_program/>\n" : leaf(name_tag, file.logical_name) + "<copy_file/>\n";
}

void write_executable(const Path& path, std::string_view contents) {
  write_file(path, contents);
  fs::permissions(path, fs::perms(0755));
}

// Leaves all else as it is, the administrator's changes to an earlier copy included.
void add_if_missing(const Path& path, std::string_view key, std::string_view parent,
                    const std::string& element) {
  std::string text = read_file(path, 16 << 20);
  if (text.find(key) != std::string::npos) return;
  const size_t end = text.rfind(fmt::format("</{}>", parent));
  if (end == std::string::npos) throw Error("{}: it has no </{}>", path.string(), parent);
  const fs::perms permissions = fs::status(path).permissions();
  write_file(path, text.insert(end, element));
  fs::permissions(path, permissions);
}

// Returns the names of the app's classes. They hold the glibc floor, which a later build may raise.
Words add_plan_classes(const Path& project, const App& app, int glibc) {
  const Path path = project / "plan_class_spec.xml";
  if (!exists(path)) write_file(path, "<plan_classes>\n</plan_classes>\n");
  Words names;
  const auto add = [&](const char* kind, const std::string& needs) {
    const std::string& name = names.emplace_back(fmt::format("starwake_{}_{}", kind, glibc));
    add_if_missing(
        path, name, "plan_classes",
        node("plan_class", leaf("name", name) + leaf("min_libc_version", glibc) + needs));
  };
  if (app.most_threads == 1) {
    add("cpu", "");
  } else {
    add("mt", leaf("min_ncpus", 1) + leaf("max_threads", app.most_threads) + "<nthreads_cmdline/>");
  }
  for (const Gpu& gpu : kGpus) {
    add(gpu.plan, leaf("gpu_type", gpu.name) + "<opencl/>\n<double_precision_fp/>\n" +
                      leaf("min_opencl_version", 102) + leaf("min_gpu_ram_mb", 1024) +
                      leaf("gpu_ram_used_mb", 512) + leaf("gpu_peak_flops_scale", 0.02) +
                      leaf("avg_ncpus", 0.5));
  }
  return names;
}

void write_version(const Path& folder, const std::vector<File>& files) {
  std::string list = leaf("api_version", BOINC_VERSION_STRING);
  for (const File& file : files) {
    list += node("file", leaf("physical_name", file.physical_name) + "<gzip/>\n" +
                             use_of(file, &file == files.data(), "logical_name"));
  }
  const std::string text = node("version", list);
  const Path path = folder / "version.xml";
  if (exists(path) && read_file(path, 1 << 20) != text) {
    throw Error("{} holds another build; give this one a higher --app-version", folder.string());
  }
  create_directories(folder);
  for (const File& file : files) write_executable(folder / file.physical_name, file.contents);
  write_file(path, text);
}

void add_app(const Path& project, const App& app) {
  write_file(project / app.input_template(), input_template(app.inputs));
  add_if_missing(project / "project.xml", app.name, "boinc",
                 node("app", leaf("name", app.name) + leaf("user_friendly_name", app.title)));
  for (const auto& [daemon, scripts] :
       {std::pair("validator", "--init_script starwake_check --compare_script starwake_compare"),
        std::pair("assimilator", "--script starwake_assimilate")}) {
    const std::string command = fmt::format("script_{} --app {}", daemon, app.name);
    const std::string name = fmt::format("{}_{}", app.name, daemon);
    add_if_missing(
        project / "config.xml", command, "daemons",
        node("daemon", leaf("cmd", command + " " + scripts) + leaf("output", name + ".log") +
                           leaf("pid_file", name + ".pid")));
  }
}

// BOINC's daemons take a script's name and no options for it.
void add_scripts(const Path& bin, const Path& programs) {
  write_executable(bin / "starwake", file_at(programs / "starwake").contents);
  for (const auto& [name, first] : {std::pair("check", ""), std::pair("compare", ""),
                                    std::pair("assimilate", R"("$bin/.." )")}) {
    write_executable(
        bin / fmt::format("starwake_{}", name),
        fmt::format("#!/bin/sh\nbin=$(dirname \"$0\")\nexec \"$bin/starwake\" boinc {} {}\"$@\"\n",
                    name, first));
  }
}

}  // namespace

int default_version_number() {
  std::istringstream parts(version());
  int number = 0;
  for (std::string part; std::getline(parts, part, '.');) number = 100 * number + std::stoi(part);
  return number;
}

void install(const Path& project, const Path& programs, int version_number, Host& host) {
  check_project(project);
  const std::string number = fmt::format("{}.{:02}", version_number / 100, version_number % 100);
  for (const App* app : {&kSeparation, &kNbody}) {
    const std::vector<File> files = files_of(programs / app->program);
    const int glibc = newest(files, "GLIBC_2.");
    for (const std::string& plan : add_plan_classes(project, *app, 200 + glibc))
      write_version(project / "apps" / app->name / number / (platform() + "__" + plan), files);
    add_app(project, *app);
    host.note(fmt::format("{} {} needs glibc 2.{} and GLIBCXX 3.4.{}", app->name, number, glibc,
                          newest(files, "GLIBCXX_3.4.")));
  }
  write_file(project / kOutputTemplate, output_template());
  add_scripts(project / "bin", programs);
}

void write_app_info(const Path& folder, const Path& programs, int version_number,
                    const Hardware& hardware) {
  const Gpu* gpu = std::ranges::find(kGpus, hardware.gpu, &Gpu::name);
  if (!hardware.gpu.empty() && gpu == std::end(kGpus))
    throw Error("--gpu: choose from nvidia, amd, intel");
  std::string text;
  for (const App* app : {&kSeparation, &kNbody}) {
    text += node("app", leaf("name", app->name) + leaf("user_friendly_name", app->title) +
                            "<fraction_done_exact/>");
    std::string common = leaf("app_name", app->name) + leaf("version_num", version_number) +
                         leaf("api_version", BOINC_VERSION_STRING);
    const std::vector<File> files = files_of(programs / app->program);
    for (const File& file : files) {
      write_executable(folder / file.physical_name, file.contents);
      const std::string name = leaf("name", file.physical_name);
      if (text.find(name) == std::string::npos) text += node("file_info", name + "<executable/>");
      common += node("file_ref", leaf("file_name", file.physical_name) +
                                     use_of(file, &file == files.data(), "open_name"));
    }
    const int threads = app->most_threads == 1 ? 1 : hardware.threads;
    text += node("app_version", common + leaf("avg_ncpus", threads) +
                                    (threads > 1 ? leaf("plan_class", "mt") : ""));
    if (hardware.gpu.empty()) continue;
    text +=
        node("app_version", common + leaf("avg_ncpus", 0.5) + leaf("plan_class", gpu->plan) +
                                node("coproc", leaf("type", gpu->client_type) + leaf("count", 1)));
  }
  write_file(folder / "app_info.xml", node("app_info", text));
}

}  // namespace starwake::boinc
