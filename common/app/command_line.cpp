#include "common/app/command_line.hpp"

#include <popt.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "common/io/table.hpp"

namespace starwake {

double number_value(const std::string& text, double least, double most) {
  const std::optional<double> value = parse_number(text);
  if (value && *value >= least && *value <= most) return *value;
  throw Error("{} is not a number from {:g} to {:g}", starwake::quoted(text), least, most);
}

long long integer_value(const std::string& text, long long least, long long most) {
  char* end = nullptr;
  const long long value = std::strtoll(text.c_str(), &end, 0);
  if (!text.empty() && *end == '\0' && value >= least && value <= most) return value;
  throw Error("{} is not a whole number from {} to {}", starwake::quoted(text), least, most);
}

std::uint32_t seed_value(const std::string& text) {
  return static_cast<std::uint32_t>(integer_value(text, INT32_MIN, UINT32_MAX));
}

// popt's tables and context. An option's code is its index plus one.
class CommandLine::Context {
 public:
  Context(const CommandLine& line, const Words& words) : tables_(line.groups_.size()) {
    for (size_t i = 0; i < line.options_.size(); ++i) {
      const Option& option = line.options_[i];
      const bool is_flag = option.placeholder.empty();
      const unsigned hidden = line.groups_[option.group].empty() ? POPT_ARGFLAG_DOC_HIDDEN : 0;
      tables_[option.group].push_back({option.name.c_str(), option.letter,
                                       (is_flag ? POPT_ARG_NONE : POPT_ARG_STRING) | hidden,
                                       nullptr, static_cast<int>(i) + 1, option.help.c_str(),
                                       is_flag ? nullptr : option.placeholder.c_str()});
    }
    for (size_t group = 0; group < tables_.size(); ++group) {
      tables_[group].push_back(POPT_TABLEEND);
      const std::string& title = line.groups_[group];
      root_.push_back({nullptr, '\0', POPT_ARG_INCLUDE_TABLE, tables_[group].data(), 0,
                       title.empty() ? nullptr : title.c_str(), nullptr});
    }
    root_.push_back(POPT_TABLEEND);
    words_.push_back(line.program_.c_str());
    for (const std::string& word : words) words_.push_back(word.c_str());
    words_.push_back(nullptr);
    context_ = poptGetContext(nullptr, static_cast<int>(words.size()) + 1, words_.data(),
                              root_.data(), POPT_CONTEXT_POSIXMEHARDER | POPT_CONTEXT_NO_EXEC);
    poptSetOtherOptionHelp(context_, line.usage_.c_str());
  }
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context() { poptFreeContext(context_); }

  poptContext get() const { return context_; }

 private:
  std::vector<std::vector<poptOption>> tables_;
  std::vector<poptOption> root_;
  std::vector<const char*> words_;
  poptContext context_;
};

CommandLine::CommandLine(std::string program, std::string usage, std::string example)
    : program_(std::move(program)), usage_(std::move(usage)), example_(std::move(example)) {}

void CommandLine::group(std::string title) { groups_.push_back(std::move(title)); }

void CommandLine::flag(const std::string& name, std::string help, std::function<void()> action) {
  value(name, "", std::move(help), [action = std::move(action)](const std::string&) { action(); });
}

void CommandLine::flag(const std::string& name, std::string help, bool& target) {
  flag(name, std::move(help), [&target] { target = true; });
}

void CommandLine::value(const std::string& name, std::string placeholder, std::string help,
                        std::function<void(const std::string&)> action) {
  const bool has_letter = name.size() > 2 && name[1] == ',';
  options_.push_back({has_letter ? name[0] : '\0', name.substr(has_letter ? 2 : 0),
                      std::move(placeholder), std::move(help), groups_.size() - 1,
                      std::move(action)});
}

void CommandLine::value(const std::string& name, std::string placeholder, std::string help,
                        std::string& target) {
  value(name, std::move(placeholder), std::move(help),
        [&target](const std::string& text) { target = text; });
}

std::optional<Words> CommandLine::parse(const Words& words) {
  CommandLine line = *this;
  bool help = false;
  bool usage = false;
  line.group("Help:");
  line.flag("?,help", "print this help", help);
  line.flag("usage", "print the options in brief", usage);
  const Context context(line, words);
  int code = 0;
  while ((code = poptGetNextOpt(context.get())) > 0) {
    const Option& option = line.options_[code - 1];
    const std::unique_ptr<char, decltype(&std::free)> text(poptGetOptArg(context.get()), std::free);
    try {
      option.action(text ? text.get() : "");
    } catch (const Error& error) {
      throw Error("--{}: {}", option.name, error.what());
    }
  }
  if (code < -1) {
    throw Error("{}: {}; see --help", poptBadOption(context.get(), POPT_BADOPTION_NOALIAS),
                poptStrerror(code));
  }
  if (help) {
    poptPrintHelp(context.get(), stdout, 0);
    fmt::print("\nExample:\n  {}\n", example_);
  } else if (usage) {
    poptPrintUsage(context.get(), stdout, 0);
  }
  if (help || usage) return std::nullopt;
  Words rest;
  while (const char* word = poptGetArg(context.get())) rest.emplace_back(word);
  return rest;
}

bool CommandLine::parse_only_options(const Words& words) {
  const std::optional<Words> rest = parse(words);
  if (rest && !rest->empty())
    throw Error("{} is not an option; see --help", starwake::quoted(rest->front()));
  return rest.has_value();
}

void CommandLine::print_usage_to_stderr() { poptPrintUsage(Context(*this, {}).get(), stderr, 0); }

std::optional<MarkedValues> take_marked_values(Words& words) {
  const auto options_end = [&] { return std::ranges::find(words, "--"); };
  std::optional<MarkedValues> marked;
  if (const auto np = std::find(words.begin(), options_end(), "-np"); np != options_end()) {
    if (np + 1 == words.end()) throw Error("-np needs a count");
    const std::optional<double> count = parse_number(np[1]);
    if (!count || *count < 0 || *count > 1e9 || *count != static_cast<int>(*count)) {
      throw Error("-np needs a count, not {}", starwake::quoted(np[1]));
    }
    marked = {static_cast<size_t>(*count), {}};
    words.erase(np, np + 2);
  }
  const auto p = std::find(words.begin(), options_end(), "-p");
  if (p == options_end()) return marked;
  const auto end =
      p + 1 +
      std::min<long>(marked ? static_cast<long>(marked->announced) : 0, words.end() - p - 1);
  if (marked) marked->values.assign(p + 1, end);
  words.erase(p, end);
  return marked;
}

}  // namespace starwake
