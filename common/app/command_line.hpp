// Options on popt, declared as a list of actions.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace starwake {

using Words = std::vector<std::string>;

// The option's value as a number; throws Error if it is not one within the limits.
double number_value(const std::string& text, double least, double most);
// The same for an integer in C notation: 16, 0x10 or 020.
long long integer_value(const std::string& text, long long least, long long most);
// A signed or unsigned integer of 32 bits.
std::uint32_t seed_value(const std::string& text);

class CommandLine {
 public:
  // `usage` follows the program's name in the help; `example` ends it.
  CommandLine(std::string program, std::string usage, std::string example);

  // Starts a section of the help. Options of the section with an empty title are not listed.
  void group(std::string title);

  // `name` is "long" or "x,long".
  void flag(const std::string& name, std::string help, std::function<void()> action);
  void flag(const std::string& name, std::string help, bool& target);
  void value(const std::string& name, std::string placeholder, std::string help,
             std::function<void(const std::string&)> action);
  void value(const std::string& name, std::string placeholder, std::string help,
             std::string& target);

  // Runs the actions, and returns the words from the first that is not an option; nothing if the
  // help was asked for, which is then printed. Throws Error for a bad option.
  std::optional<Words> parse(const Words& words);
  // The same where no other word may follow; false if the help was printed.
  bool parse_only_options(const Words& words);

  void print_usage_to_stderr();

 private:
  struct Option {
    char letter;
    std::string name;
    std::string placeholder;  // empty for a flag
    std::string help;
    size_t group;
    std::function<void(const std::string&)> action;
  };
  class Context;

  std::string program_;
  std::string usage_;
  std::string example_;
  std::vector<std::string> groups_;
  std::vector<Option> options_;
};

// Takes the server's `-np N -p v1 ... vN` out of the words.
struct MarkedValues {
  size_t announced;
  Words values;  // fewer than announced if the words ran out
};
std::optional<MarkedValues> take_marked_values(Words& words);

}  // namespace starwake
