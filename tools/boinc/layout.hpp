// The names that a project's files, its work units and the server's commands must agree on.
#pragma once

#include <span>
#include <vector>

#include "common/io/file.hpp"

namespace starwake::boinc {

// An input file of a work unit.
struct Input {
  std::string logical_name;
  bool is_shared = true;  // with other work units, so that the server must not delete it
};

struct App {
  std::string name;  // in the project's database
  std::string title;
  std::string program;
  std::vector<Input> inputs;
  int most_threads;

  Path input_template() const { return Path("templates") / (name + "_in"); }
};

// A bundle is sized for one core, and gains nothing from more.
const App kSeparation = {"starwake_separation",
                         "Starwake separation",
                         "starwake-separation",
                         {{"parameters.txt"}, {"stars.txt"}, {"candidates.npy", false}},
                         1};
const App kNbody = {
    "starwake_nbody", "Starwake n-body", "starwake-nbody", {{"script.lua"}, {"data.hist"}}, 8};

constexpr const char* kResultName = "result.json";
constexpr const char* kOutputTemplate = "templates/starwake_out";
constexpr size_t kMostCandidates = 2'000'000;  // of one work unit
constexpr size_t kResultSizeLimit = 64 << 20;

std::string input_template(std::span<const Input> inputs);
std::string output_template();

// Throws Error unless the folder is a project's root.
void check_project(const Path& folder);

// Whether the word has only letters, digits and `others`. Such a word passes unchanged through
// BOINC's XML, SQL and command lines.
bool is_plain(std::string_view word, std::string_view others);

}  // namespace starwake::boinc
