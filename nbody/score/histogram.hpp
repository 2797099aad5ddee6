// A stream's stars, binned along it. Angles are in degrees.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "kernels/nbody/types.h"

namespace starwake::nbody {

constexpr int kMostBins = 1'000'000;

// In the order of the files' columns, and of the likelihood's sum.
enum Statistic {
  kBetaDispersion,
  kVelocityDispersion,
  kMeanVelocity,
  kMeanBeta,
  kMeanDistance,
  kMeanPmDec,
  kMeanPmRa,
  kStatistics,
};

// An error of 0 or less means that it was not measured.
struct Measurement {
  double value = 0;
  double error = -1;
};

struct Row {
  double lambda = 0;
  double beta = 0;
  Measurement fraction;
  std::array<Measurement, kStatistics> statistics;
};

struct AngularMomentum {
  Vector mean{};
  Vector error{};
};

struct GridAxis {
  double start, end;
  int bins;

  double width() const { return (end - start) / bins; }
  double centre(int bin) const { return (bin + 0.5) * width() + start; }
};

// Row i * beta.bins + j holds Lambda bin i and beta bin j.
struct Grid {
  double phi = 128.79, theta = 54.39, psi = 90.70;  // Euler angles of the stream's frame
  GridAxis lambda{-50, 50, 34};
  GridAxis beta{-25, 25, 10};
  // These replace the data's, if there are any.
  std::vector<LambdaRange> ranges;
  std::optional<AngularMomentum> momentum;
};

struct Histogram {
  double count = 0;  // in the unmasked rows
  double body_mass = 0;
  std::optional<double> simulated;  // visible bodies in the run
  int lambda_bins = 0;
  int beta_bins = 0;
  std::vector<Row> rows;
  std::optional<AngularMomentum> momentum;
  std::vector<LambdaRange> ranges;

  // Only a file sets the rest.
  std::string name = "the model";
  int columns = 19;
  std::vector<int> lines;    // of the rows
  std::vector<bool> masked;  // empty: none is
  int beta_window = 1;
  bool ranges_are_from_script = false;

  bool has(Statistic statistic) const {
    if (statistic == kBetaDispersion) return columns >= 9;
    return columns >= (statistic == kVelocityDispersion ? 7 : statistic < kMeanPmDec ? 15 : 19);
  }
  bool is_masked(size_t row) const { return !masked.empty() && masked[row]; }
  // "file:line" or "the model, row n".
  std::string place_of(size_t row) const;
};

// With the rows' centres, and nothing in them.
Histogram empty_histogram(const Grid& grid);

// The error of a bin's share of `total`, when it holds `count` of `simulated` bodies.
double count_error(double count, double total, double simulated);

}  // namespace starwake::nbody
