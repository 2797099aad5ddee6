#include "tests/fuzz/targets.hpp"

#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>

#include <nlohmann/json.hpp>
#include <sstream>

#include "common/checkpoint.hpp"
#include "common/runtime/choice.hpp"
#include "nbody/bodies_file.hpp"
#include "nbody/run.hpp"
#include "nbody/score/histogram_file.hpp"
#include "nbody/script/script.hpp"
#include "separation/bundle.hpp"
#include "separation/input.hpp"
#include "tools/boinc/results.hpp"
#include "tools/catalogue/binning.hpp"
#include "tools/fit/report.hpp"
#include "tools/fit/stream.hpp"

namespace starwake::fuzz {
namespace {

// Stops a script or a run that goes on for long, which is no fault of a reader.
class Impatient : public Host {
 public:
  void yield() override {
    if (++yields_ > 100) throw Interrupted();
  }

 private:
  int yields_ = 0;
};

void require(bool condition, const char* invariant) {
  if (!condition) throw std::logic_error(invariant);
}

// Replaces the contents of the one input file, which is in memory.
Path stored(std::string_view bytes) {
  static const int file = memfd_create("input", 0);
  const auto size = static_cast<ssize_t>(bytes.size());
  require(pwrite(file, bytes.data(), size, 0) == size && ftruncate(file, size) == 0,
          "the input can be stored");
  return fmt::format("/proc/self/fd/{}", file);
}

void parameters(const Path& file) {
  Impatient host;
  const separation::ParameterFile read = separation::read_parameter_file(file, {}, host);
  require(read.bounds.empty() || read.bounds.size() == read.parameters.values().size(),
          "each parameter has bounds");
  validate(read.parameters);
  densities_of(read.model, read.parameters);
}

void stars(const Path& file) {
  Host host;
  const separation::Stars read = separation::read_stars(file, host);
  require(read.l.size() == read.size() && read.b.size() == read.size(), "each star is whole");
}

void candidates(const Path& file) {
  Host host;
  // The name decides the format.
  const Path link =
      std::filesystem::temp_directory_path() / fmt::format("starwake-{}.npy", getpid());
  const bool is_array = read_file(file, 1 << 30).starts_with('\x93');
  const std::shared_ptr<void> removal(nullptr, [&](void*) { std::filesystem::remove(link); });
  if (is_array) std::filesystem::create_symlink(file, link);
  const auto read = separation::Candidates::read(is_array ? link : file, 1, host);
  require(read[read.size() - 1].streams.size() == 1, "the last candidate is whole");
}

void histogram(const Path& file) {
  Host host;
  nbody::Histogram read = nbody::read_histogram(file, host);
  require(nbody::histogram_text(read, true).ends_with("\n\n"), "the last bin of Lambda is whole");
  read.simulated = read.simulated.value_or(1000);
  nbody::Terms terms;
  for (int s = 0; s < nbody::kStatistics; ++s)
    terms[s] = read.has(static_cast<nbody::Statistic>(s));
  nbody::Histogram model = read;
  std::swap(model.rows.front().fraction, model.rows.back().fraction);
  nbody::Scorer(read, model, terms, nbody::ShapeMethod::kEmd).score(model);
}

void bodies(const Path& file) {
  for (const nbody::Body& body : nbody::read_bodies(file))
    require(is_finite(body.position) && is_finite(body.velocity) && body.mass >= 0,
            "a body is sound");
}

void star_catalogue(const Path& file) {
  Host host;
  catalogue::Binning binning;
  binning.grid.lambda = {-180, 180, 2};
  binning.grid.beta = {-90, 90, 1};
  binning.star_mass = 1;
  const auto read =
      catalogue::read_catalogue(file, viewpoint_of(binning.observing, binning.grid), {}, host);
  const std::string text = histogram_text(histogram_of(read, binning, host), true);
  require(text.find("nan") == std::string::npos && text.find("inf") == std::string::npos,
          "the histogram is finite");
}

void script(const Path& file) {
  Impatient host;
  evaluate_script({"s", read_text(file, 1 << 20), {}, {}, {}}, nbody::Need::kIfDefined,
                  nbody::Need::kNo, host);
}

void result(const Path& file) {
  const std::string science = boinc::science_of_file(file);
  require(boinc::science_of(science) == science, "a result has one spelling");
}

// No fuzzer gets past a checksum, so plain CBOR is given one.
void seal_checkpoint(const Path& file) {
  const std::string bytes = read_file(file, 1 << 30);
  if (bytes.starts_with("starwake")) return;
  const std::string body = gzip(bytes);
  stored(fmt::format("starwake checkpoint {:08x}\n{}",
                     crc32_z(0, reinterpret_cast<const Bytef*>(body.data()), body.size()), body));
}

// Whether a list of three work units has results.
bool resumes_separation(const Path& file) {
  Host host;
  separation::Job job;
  job.units = separation::Candidates(
      std::vector(3, separation::Parameters::from_values(std::vector<double>(8, 1))));
  separation::Options options;
  options.app.checkpoint_file = file;
  const separation::Bundle bundle(job, options, host);
  require(bundle.finished() <= job.units.size(), "each result has a work unit");
  return bundle.finished() > 0 && bundle.result(bundle.finished() - 1).integrals.size() == 2;
}

// Resumes that list, or else a run of two bodies, which it takes to its end.
void checkpoint(const Path& file) {
  seal_checkpoint(file);
  if (resumes_separation(file)) return;
  Impatient host;
  nbody::Workunit workunit;
  workunit.physics.dt = 0.01;
  workunit.physics.gravity = {{0.01, 0.01, 0.01}, nbody::Criterion::kTreeCode, 1, true};
  workunit.steps = 3;
  workunit.grid = {0, 0, 0, {-180, 180, 2}, {-90, 90, 1}, {}, {}};
  nbody::Request request;
  request.wants_histogram = request.wants_bodies = true;
  nbody::Run run(workunit, {{{1, 0, 0}, {0, 1, 0}, 1, 1}, {{-1, 0, 0}, {0, -1, 0}, 1, 2}}, request,
                 host);
  bool is_restored = false;
  Checkpoint(file, "nbody", "fuzzing!", host).open([&](const nlohmann::json& saved) {
    run.restore(saved);
    is_restored = true;
  });
  if (!is_restored) throw Error("it was not resumed");
  ComputeOptions options;
  options.backend = BackendKind::kCpu;
  options.threads = 1;
  run_on_device(options, 0, host, [&](Device& device) { run.finish(device); });
}

// Here too each line is given its check, unless it ends in a blank.
void seal_state(const std::string& text) {
  std::istringstream lines(text);
  std::string sealed;
  for (std::string line; std::getline(lines, line); sealed += line + "\n") {
    if (!sealed.empty() && !line.ends_with(' '))
      line += " " + Digest().add(line).hex().substr(0, 8);
  }
  stored(sealed);
}

// A fit's result, as --start reads it, or its state with a run of one bin.
void fit_file(const Path& file) {
  const std::string text = read_file(file, 1 << 30);
  if (text.find('{') <= 3 || text.empty()) return void(fit::best_parameters_in(file));
  seal_state(text);
  Host host;
  fit::Journal journal(file, "fuzzing", false);
  const fit::Objective refuse = [](auto, const auto&) { throw Error("it was not resumed"); };
  fit::Ledger ledger({{"x", 0, 2}}, refuse, journal, 1, host);
  const fit::Evaluation& found = *ledger.evaluate("search", {{{1}}}).front();
  require(std::isfinite(found.likelihood()), "a likelihood is finite");
  if (!fit::Simulated::from(found.answer, {0, 0, 0, {0, 1, 1}, {0, 1, 1}, {}, {}}))
    throw Error("the run has no histogram");
}

constexpr Target kTargets[] = {{"fit", fit_file},          {"parameters", parameters},
                               {"stars", stars},           {"histogram", histogram},
                               {"bodies", bodies},         {"catalogue", star_catalogue},
                               {"script", script},         {"checkpoint", checkpoint},
                               {"candidates", candidates}, {"result", result}};

}  // namespace

std::span<const Target> targets() { return kTargets; }

bool accepts(const Target& target, std::string_view bytes) {
  try {
    target.read(stored(bytes));
    return true;
  } catch (const Error&) {
    return false;
  } catch (const Interrupted&) {
    return false;
  }
}

}  // namespace starwake::fuzz
