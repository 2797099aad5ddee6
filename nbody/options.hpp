// The command line of starwake-nbody.
#pragma once

#include "common/app/session.hpp"
#include "nbody/bodies_file.hpp"
#include "nbody/coarse.hpp"
#include "nbody/score/likelihood.hpp"

namespace starwake::nbody {

struct Comparison {
  std::string model_file;
  Terms terms;
  bool is_of_196 = false;  // asked for with the switches of that version
};

struct Options {
  AppOptions app;
  std::string script_file;
  Words script_arguments;
  std::string data_file;
  std::string histogram_file;
  std::string bodies_file;
  std::string given_bodies_file;  // scored in place of a run
  std::optional<BodiesLayout> layout;
  std::optional<Comparison> comparison;
  std::optional<u32> seed;
  u32 reseed = 0;
  Coarseness coarseness = Coarseness::kNone;
  bool prints_histogram = false;
  bool prints_time = false;
  bool keeps_checkpoint = false;
  bool only_verifies = false;
  bool has_debug_libraries = false;
};

// Nothing if the help was printed.
std::optional<Options> parse_options(Words words, Host& host);

}  // namespace starwake::nbody
