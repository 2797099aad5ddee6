#include "separation/report.hpp"

#include <fmt/compile.h>
#include <fmt/format.h>

#include <numeric>

#include "common/io/number_text.hpp"
#include "separation/formulas.hpp"

namespace starwake::separation {
namespace {

// The shortest rotation that takes the stripe's pole to the z axis.
Matrix pole_rotation(int stripe) {
  const auto [x, y, z] = stripe_direction(stripe_frame(stripe), 0, 90);
  const double k = 1 / (1 + z);
  return {{1 - x * x * k, -x * y * k, -x}, {-x * y * k, 1 - y * y * k, -y}, {x, y, z}};
}

}  // namespace

std::string result_tags(const Result& result, size_t unit) {
  const std::string suffix = unit == 0 ? "" : std::to_string(unit);
  const auto tag = [&](const char* name, const std::string& body) {
    return fmt::format("<{0}{1}>{2}</{0}{1}>\n", name, suffix, body);
  };
  const auto one = [](double value) { return fmt::format(" {:.15f} ", value); };
  const auto streams = [&](const std::vector<double>& values) {
    std::string body = " ";
    for (size_t j = 1; j < values.size(); ++j) body += one(values[j]);
    return body;
  };
  std::string total = tag("search_likelihood", one(result.total));
  if (result.integrals.empty()) return total;
  return tag("background_integral", one(result.integrals[0])) +
         tag("stream_integral", streams(result.integrals)) +
         tag("background_likelihood", one(result.likelihoods[0])) +
         tag("stream_only_likelihood", streams(result.likelihoods)) + total;
}

std::string failure_cause(const Model& model, const Stars& stars, const Parameters& unit,
                          const Result& result) {
  if (stars.size() == 0) return "there are no stars";
  for (size_t i = 0; i < stars.size(); ++i) {
    if (stars.r[i] <= 0) return fmt::format("star {} is at distance {}", i + 1, stars.r[i]);
    if (model.modfit && formula::colour_efficiency(stars.r[i]) <= 0) {
      return fmt::format(
          "star {} is at {} kpc, and --modfit's efficiency is negative beyond 86.43 kpc", i + 1,
          stars.r[i]);
    }
  }
  for (size_t j = 0; j < result.integrals.size(); ++j) {
    const double integral = result.integrals[j];
    const std::string name = j == 0 ? "the background" : fmt::format("stream {}", j);
    if (j > 0 && std::fabs(unit.streams[j - 1].sigma) <= kLeastSigma) {
      return fmt::format("{} has a sigma of at most {} kpc, so its integral is 0", name,
                         kLeastSigma);
    }
    if (!std::isfinite(integral)) return fmt::format("the integral of {} is {}", name, integral);
    if (integral < 0) return fmt::format("the integral of {} is negative; check the cuts", name);
    if (integral < 1e-300)
      return fmt::format("{} lies outside the volume: its integral is 0", name);
    if (!std::isfinite(component_weights(unit)[j]))
      return fmt::format("the weight of {} overflows", name);
  }
  return "the model's density is zero, negative or infinite at a star";
}

Assignment assign_stars(const Model& model, const Parameters& unit, const Result& result,
                        const Memberships& memberships, Random& random) {
  const size_t streams = unit.streams.size();
  Assignment assignment;
  std::vector<double> expected(streams + 1);
  std::vector<size_t> counts(streams + 1);
  for (size_t star = 0; star < memberships.stars; ++star) {
    const double draw = random.open();
    double reached = 0;
    size_t label = 0;
    for (size_t j = 1; j <= streams; ++j) {
      expected[j] += memberships.at(j, star);
      reached += memberships.at(j, star);
      if (label == 0 && draw <= reached) label = j;
    }
    ++counts[label];
    assignment.labels.push_back(static_cast<int>(label));
  }

  std::string& text = assignment.summary;
  const Matrix q = pole_rotation(model.stripe);
  text = "\nTransformation matrix:\n";
  for (const Vector& row : {q.x, q.y, q.z})
    text += fmt::format("\t{:f} {:f} {:f}\n", row.x, row.y, row.z);
  text += fmt::format("{:=<46}\nbint: {:f}\n", "", result.integrals[0]);
  for (size_t j = 0; j < streams; ++j)
    text += fmt::format("sint[{}]: {:f}\n", j, result.integrals[j + 1]);
  const std::vector<double> weights = component_weights(unit);
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  for (size_t j = 0; j < streams; ++j)
    text += fmt::format("epsilon_s[{}]: {:f}\n", j, weights[j + 1] / total);
  text += fmt::format("epsilon_b:    {:f}\n{} total stars\n", 1 / total, memberships.stars);
  for (size_t j = 0; j < streams; ++j) {
    text += fmt::format("{:f} in stream[{}] ({:f}%)\n", expected[j + 1], j,
                        100 * expected[j + 1] / static_cast<double>(memberships.stars));
  }
  for (size_t j = 1; j <= streams; ++j)
    text += fmt::format("{} stars separated into stream\n", counts[j]);
  return assignment;
}

void write_assignment(const Path& path, const Model& model, const Stars& stars,
                      const Assignment& assignment) {
  const Matrix q = pole_rotation(model.stripe);
  write_rows(path, "", stars.size(), [&](size_t i, std::string& text) {
    const double magnitude = magnitude_at(stars.r[i]);
    const Vector place = (magnitude - 11) * (q * direction(stars.l[i], stars.b[i]));
    text += std::to_string(assignment.labels[i]);
    for (const double value : {place.x, place.y, place.z}) {
      text += ' ';
      append_fixed(text, value, 6);
    }
  });
}

void write_memberships(const Path& path, const Stars& stars, const Memberships& memberships,
                       size_t streams) {
  std::string heading = "l,b,r,p_background";
  for (size_t j = 1; j <= streams; ++j) heading += fmt::format(",p_stream{}", j);
  write_rows(path, heading + "\n", stars.size(), [&](size_t i, std::string& text) {
    const auto out = std::back_inserter(text);
    fmt::format_to(out, FMT_COMPILE("{},{},{}"), stars.l[i], stars.b[i], stars.r[i]);
    for (size_t j = 0; j <= streams; ++j)
      fmt::format_to(out, FMT_COMPILE(",{}"), memberships.at(j, i));
  });
}

}  // namespace starwake::separation
