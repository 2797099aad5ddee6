// A third app on Starwake's runtime: the small-angle scattering pattern of oriented ellipsoids,
// averaged over two radii and two angles. docs/new-app.md walks through it.
#include <fmt/format.h>

#include "common/app/session.hpp"
#include "common/math.hpp"
#include "common/runtime/choice.hpp"
#include "examples/scattering/types.h"

namespace starwake::scattering_kernels {
extern const Program program;
}

namespace starwake {
namespace {

constexpr u32 kSide = 128;  // its square must be a multiple of kMaxLanes
constexpr u32 kPixels = kSide * kSide;
constexpr double kGreatestQ = 0.2;                                     // per angstrom
constexpr double kPolar = 200, kEquatorial = 50, kRadiusSpread = 0.1;  // angstroms; relative
constexpr double kTheta = 60, kPhi = 30, kAngleSpread = 10;            // degrees
constexpr double kContrast = 3;                                        // 1e-6 per square angstrom
constexpr double kFlopsPerTerm = 20;

struct Node {
  double value, weight;
};

// A Gaussian, in even steps over three deviations each way.
std::vector<Node> gaussian(double mean, double deviation, u32 count) {
  std::vector<Node> nodes;
  for (u32 k = 0; k < count; ++k) {
    const double t = 6.0 * k / (count - 1) - 3;
    nodes.push_back({mean + t * deviation, portable::exp(-t * t / 2)});
  }
  return nodes;
}

// All that does not depend on the whole combination is computed once, here.
struct Job {
  explicit Job(u32 points) {
    for (u32 pixel = 0; pixel < kPixels; ++pixel) {
      const auto q = [](u32 index) { return kGreatestQ * (2.0 * index / (kSide - 1) - 1); };
      qx.push_back(q(pixel % kSide));
      qy.push_back(q(pixel / kSide));
    }
    double total_weight = 0;
    for (const Node& tilt : gaussian(0, kAngleSpread, points)) {
      for (const Node& turn : gaussian(0, kAngleSpread, points)) {
        const Vector axis = rotation_about_z(kPhi) * rotation_about_y(kTheta) *
                            rotation_about_x(turn.value) * rotation_about_y(tilt.value) *
                            Vector{0, 0, 1};
        // The cosine is the area of this cell of the sphere.
        const double weight = tilt.weight * turn.weight * portable::cos(tilt.value * pi / 180);
        orientations.push_back({axis.x, axis.y, weight});
        total_weight += weight;
      }
    }
    // The volume is 4 pi / 3 times the polar radius and the square of the equatorial one.
    const auto tabulate = [&](double mean, int power, std::vector<Radius>& radii) {
      double mean_factor = 0;
      for (const auto [radius, weight] : gaussian(mean, kRadiusSpread * mean, points)) {
        const double factor = portable::pow(radius, power);
        radii.push_back(
            {static_cast<float>(radius * radius), static_cast<float>(weight * factor * factor)});
        mean_factor += weight * factor;
      }
      return mean_factor;
    };
    scale = 1e-4 * kContrast * kContrast * (4 * pi / 3) /
            (total_weight * tabulate(kPolar, 1, polar) * tabulate(kEquatorial, 2, equatorial));
  }

  std::vector<double> qx, qy;
  std::vector<Orientation> orientations;
  std::vector<Radius> polar, equatorial;
  double scale;  // to an intensity per centimetre
};

// The same code for every backend. The runtime cuts a long launch into chunks by itself.
std::vector<double> pattern(const Job& job, Device& device, Host& host) {
  Kernel add = device.kernel(scattering_kernels::program, "add_orientations");
  Kernel finish = device.kernel(scattering_kernels::program, "finish_pixels");
  const Stopwatch watch;
  Array<double> qx;
  Array<double> qy;
  Array<Orientation> orientations;
  Array<Radius> polar;
  Array<Radius> equatorial;
  device.assign(qx, job.qx);
  device.assign(qy, job.qy);
  device.assign(orientations, job.orientations);
  device.assign(polar, job.polar);
  device.assign(equatorial, job.equatorial);

  const auto points = static_cast<u32>(job.polar.size());
  const auto partial_sums = device.allocate<double>(size_t{points} * kPixels);
  for (u32 offset = 0; offset < job.orientations.size(); offset += points) {
    device.run(add, {partial_sums.size(), kFlopsPerTerm * points * points}, qx, qy, kPixels,
               orientations, offset, equatorial, polar, points, partial_sums);
    host.progress(offset / square(points));
  }
  const auto intensity = device.allocate<double>(kPixels);
  device.run(finish, {kPixels, 2.0 * points}, partial_sums, kPixels, points, job.scale, intensity);
  std::vector<double> values = device.read(intensity, kPixels);
  host.note(fmt::format("{:.1f} ms on {}", 1e3 * watch.seconds(), device.info().description()));
  return values;
}

int run(const Words& words, Session& session) {
  AppOptions options{};
  options.compute = options_from_environment();
  u32 points = 32;
  CommandLine line("scattering", "[OPTION...]", "scattering --points 16 >pattern.txt");
  line.group("Prints qx, qy and the intensity of each pixel:");
  line.value("points", "N", "of each radius and angle; default 32", [&](const std::string& text) {
    points = static_cast<u32>(integer_value(text, 2, 256));
  });
  add_compute_options(line, options.compute);
  if (!line.parse(words)) return 0;
  session.start(options);

  const Job job(points);
  std::vector<double> intensity;
  run_on_device(options.compute, kFlopsPerTerm * kPixels * square(square(points)), session,
                [&](Device& device) { intensity = pattern(job, device, session); });
  for (u32 i = 0; i < kPixels; ++i) fmt::print("{} {} {}\n", job.qx[i], job.qy[i], intensity[i]);
  return 0;
}

}  // namespace
}  // namespace starwake

int main(int argc, char** argv) {
  const auto session = starwake::terminal_session("scattering");
  return starwake::run_session(*session, [&] {
    return starwake::run({argv + 1, argv + argc}, *session);
  });
}
