#include "nbody/report.hpp"

#include <fmt/chrono.h>

#include "common/app/result_file.hpp"
#include "common/io/json_count.hpp"
#include "common/io/table.hpp"
#include "nbody/score/histogram_file.hpp"

namespace starwake::nbody {
namespace {

constexpr const char* kStatisticNames[kStatistics] = {
    "beta_dispersion", "velocity_dispersion", "velocity", "beta", "distance", "pm_dec", "pm_ra"};

double number_of(const Json& value) { return value.is_null() ? NAN : value.get<double>(); }

}  // namespace

std::string likelihood_tag(double score, std::string_view term) {
  return fmt::format("<search_likelihood{0}{1}>{2:.15f}</search_likelihood{0}{1}>\n",
                     term.empty() ? "" : "_", term, std::isnan(score) ? NAN : -score);
}

std::string result_tags(const Score& score, const Terms& terms) {
  std::string tags = likelihood_tag(score.clamped());
  if (std::isnan(score.total)) return tags;
  for (const auto& [term, name] : kTermNames) {
    if (terms[term]) tags += likelihood_tag(score.terms[term], name);
  }
  return tags;
}

Json score_json(const Score& score, double total, const Terms& terms) {
  Json by_term = Json::object();
  for (const auto& [term, name] : kTermNames) {
    if (terms[term]) by_term[name] = -score.terms[term];
  }
  return {{"likelihood", -total}, {"terms", by_term}};
}

Json histogram_json(const Histogram& histogram, bool long_rows) {
  Json columns = {{"n", histogram.count},
                  {"mass_per_particle", histogram.body_mass},
                  {"bins", {histogram.lambda_bins, histogram.beta_bins}}};
  if (histogram.simulated) columns["simulated"] = *histogram.simulated;
  if (histogram.momentum) {
    const auto& [mean, error] = *histogram.momentum;
    columns["momentum"] = {mean.x, mean.y, mean.z};
    columns["momentum_error"] = {error.x, error.y, error.z};
  }
  const auto add = [&](const std::string& name, Measurement measurement) {
    columns[name].push_back(measurement.value);
    columns[name + "_error"].push_back(measurement.error);
  };
  for (size_t k = 0; k < histogram.rows.size(); ++k) {
    const Row& row = histogram.rows[k];
    columns["used"].push_back(!histogram.is_masked(k));
    columns["lambda_centre"].push_back(row.lambda);
    columns["beta_centre"].push_back(row.beta);
    add("fraction", row.fraction);
    for (int s = 0; s < (long_rows ? kStatistics : kMeanVelocity); ++s)
      add(kStatisticNames[s], row.statistics[s]);
  }
  return columns;
}

Score score_of(const Json& result) {
  Score score;
  score.total = -number_of(result.at("likelihood"));
  const Json& terms = result.at("terms");
  for (const auto& [term, name] : kTermNames) {
    if (terms.contains(name)) score.terms[term] = -number_of(terms[name]);
  }
  return score;
}

Histogram model_of(const Json& columns) {
  Histogram model;
  model.count = columns.at("n");
  model.body_mass = columns.at("mass_per_particle");
  model.simulated = columns.at("simulated");
  model.lambda_bins = json_count<int>(columns.at("bins").at(0));
  model.beta_bins = json_count<int>(columns.at("bins").at(1));
  const auto at = [&](const std::string& name, size_t k) {
    return number_of(columns.at(name).at(k));
  };
  const auto vector = [&](const char* name) {
    return Vector{at(name, 0), at(name, 1), at(name, 2)};
  };
  if (columns.contains("momentum")) model.momentum = {vector("momentum"), vector("momentum_error")};
  for (size_t k = 0; k < columns.at("fraction").size(); ++k) {
    const auto measured = [&](const std::string& name) {
      return columns.contains(name) ? Measurement{at(name, k), at(name + "_error", k)}
                                    : Measurement();
    };
    Row row{at("lambda_centre", k), at("beta_centre", k), measured("fraction"), {}};
    for (int s = 0; s < kStatistics; ++s) row.statistics[s] = measured(kStatisticNames[s]);
    model.rows.push_back(row);
  }
  if (std::ssize(model.rows) != std::int64_t{model.lambda_bins} * model.beta_bins)
    throw Error("the model's rows do not fill its bins");
  return model;
}

Json view_json(const Workunit& workunit) {
  const Grid grid = workunit.grid.value_or(Grid());
  Json view = {{"sun_distance", workunit.observing.sun_distance},
               {"frame", {grid.phi, grid.theta, grid.psi}}};
  if (workunit.grid) {
    view["lambda"] = {grid.lambda.start, grid.lambda.end};
    view["beta"] = {grid.beta.start, grid.beta.end};
  }
  return view;
}

// Analysis tools find these lines by their first words, and the values by their places.
std::string histogram_header(const Workunit& workunit, const Run& run,
                             std::span<const std::string> provenance) {
  const Grid& grid = workunit.grid.value();
  const Physics& physics = workunit.physics;
  const Outcome& outcome = run.outcome();
  std::string text;
  const auto line = [&]<class... Args>(fmt::format_string<Args...> format, Args&&... args) {
    text += comment_line(fmt::format(format, std::forward<Args>(args)...));
  };
  line("");
  line("Generated {:%a %b %e %H:%M:%S %Y}", fmt::localtime(std::time(nullptr)));
  for (const std::string& content : provenance) line("{}", content);
  line("");
  line("(phi, theta, psi) = ({:f}, {:f}, {:f})", grid.phi, grid.theta, grid.psi);
  for (const auto& [name, axis] :
       {std::pair("lambda", grid.lambda), std::pair("beta", grid.beta)}) {
    line("({0}Start, {0}Center, {0}End) = ({1:f}, {2:f}, {3:f})", name, axis.start,
         (axis.start + axis.end) / 2, axis.end);
  }
  line("Lambda Bin size = {:f}", grid.lambda.width());
  line("Beta Bin size = {:f}", grid.beta.width());
  line("");
  const double time = static_cast<double>(outcome.step) * physics.dt;
  line("Nbody = {}", run.body_count());
  line("Evolve backward time = {:f}", workunit.backward_time);
  line("Evolve forward time = {:f}", time);
  line("Best Likelihood = {:f}", outcome.is_best ? outcome.score.clamped() : kWorstScore);
  line("Timestep = {:f}", physics.dt);
  line("Sun GC Dist = {:f}", workunit.observing.sun_distance);
  line("Criterion = {}", name_of(physics.gravity.criterion));
  line("Theta = {:f}", physics.gravity.theta);
  line("Quadrupole Moments = {}", physics.gravity.quadrupoles);
  const auto [visible, mixed, dark] = physics.gravity.softening;
  if (visible == mixed && mixed == dark) {
    line("Eps = {:f}", std::sqrt(visible));
  } else {
    line("Eps = {:f} visible, {:f} mixed, {:f} dark", std::sqrt(visible), std::sqrt(mixed),
         std::sqrt(dark));
  }
  const Component* bar = physics.galaxy.find_bar();
  const double lateness = bar != nullptr ? time - run.clock_origin() : 0;
  line("Bar Time Error = {:f}", lateness);
  line("Bar Angle Error = {:f} rad", bar != nullptr ? lateness * bar->shape[0] : 0);
  line("");
  line("Potential: ({})", workunit.has_galaxy      ? "Milkyway@Home N-body potential"
                          : physics.scripted_field ? "Lua"
                                                   : "None");
  line("");
  return text + workunit.galaxy_description + "#Column Headers:\n" +
         column_names(workunit.has_long_rows()) + "#\n\n";
}

}  // namespace starwake::nbody
