#include "nbody/report.hpp"

#include <fmt/chrono.h>

#include "nbody/score/histogram_file.hpp"

namespace starwake::nbody {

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

// Analysis tools find these lines by their first words, and the values by their places.
std::string histogram_header(const Workunit& workunit, const Run& run,
                             std::span<const std::string> provenance) {
  const Grid& grid = workunit.grid.value();
  const Physics& physics = workunit.physics;
  const Outcome& outcome = run.outcome();
  std::string text;
  const auto line = [&]<class... Args>(fmt::format_string<Args...> format, Args&&... args) {
    std::string content = fmt::format(format, std::forward<Args>(args)...);
    // A script argument must not be able to end the comment.
    std::ranges::replace_if(
        content, [](unsigned char c) { return c < ' '; }, ' ');
    text += content.empty() ? "#\n" : "# " + content + "\n";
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
