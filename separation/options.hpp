// The command line of starwake-separation.
#pragma once

#include "common/app/session.hpp"
#include "separation/integrator.hpp"

namespace starwake::separation {

// What defines the likelihood; other commands take these too.
struct InputOptions {
  std::string parameter_file = "astronomy_parameters.txt";
  std::string star_file = "stars.txt";
  bool modfit = false;
  bool power_law = false;
  Method method = Method::kFast;

  // A parameter file's model, with the switches that no file has.
  Model completed(Model model) const {
    model.modfit = modfit;
    model.power_law = power_law;
    return model;
  }
};
void add_input_options(CommandLine& line, InputOptions& options);

struct Options {
  AppOptions app;
  InputOptions input;
  Words fit_values;
  std::string candidate_file;
  std::string assignment_file;
  std::string membership_file;
  std::optional<u32> seed;
  bool keeps_only_scores = false;
  bool write_likelihood_text = false;
};

// Nothing if the help was printed.
std::optional<Options> parse_options(Words words);

}  // namespace starwake::separation
