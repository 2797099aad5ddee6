// The `name: values` parameter file that the project's server sends.
#include <algorithm>
#include <utility>

#include "common/io/table.hpp"
#include "separation/input.hpp"

namespace starwake::separation {
namespace {

class LegacyReader {
 public:
  LegacyReader(const std::string& name, std::string_view text, Host& host)
      : table_(name, text, ":[]"), host_(host) {}

  ParameterFile read() {
    advance();
    double version = 0.01;
    if (is_at("parameters_version")) version = scalar("parameters_version");
    scalar("number_parameters");
    read_background();
    expect("number_streams");
    const auto streams = table_.integer(1, "the number of streams", 0, kMostStreams);
    advance();
    for (int j = 0; j < streams; ++j) read_stream();

    Model& model = file_.model;
    model.convolution_nodes = whole("convolve", 2, 256);
    whole("sgr_coordinates", 0, 0);
    if (version > 0.01) {
      if (is_at("aux_bg_profile") && table_.number(1, "aux_bg_profile") != 0)
        ignored("aux_bg_profile");
      scalar("aux_bg_profile");
    }
    model.stripe = whole("wedge", -1000, 1000);
    model.boxes.push_back({axis("r", 4), axis("mu", 4), axis("nu", 4)});
    const int cuts = whole("number_cuts", 0, kMostCuts);
    for (int i = 0; i < cuts; ++i) {
      model.boxes.push_back({axis("r_cut", 5), axis("mu_cut", 5), axis("nu_cut", 5)});
    }
    file_.parameters = Parameters::from_values(values_);
    file_.flag_count = flags_;
    return std::move(file_);
  }

 private:
  void advance() { needs_line_ = true; }

  // Lines are fetched only when needed, because any text may follow the last field.
  bool is_at(std::string_view key) {
    if (std::exchange(needs_line_, false)) table_.next_line();
    return !table_.fields().empty() && table_.fields()[0] == key;
  }

  void expect(std::string_view key) {
    if (is_at(key)) return;
    if (table_.fields().empty()) throw table_.error("the file ends where {} should be", key);
    throw table_.error(
        "expected {}, not {}{}", key, quoted(table_.fields()[0]),
        key == "background_weight_step"
            ? "; files without it are of an older format, whose weight meant something else"
            : "");
  }

  double scalar(std::string_view key) {
    expect(key);
    advance();
    table_.check_last(1, key);
    return table_.number(1, key);
  }

  int whole(std::string_view key, int least, int most) {
    expect(key);
    advance();
    table_.check_last(1, key);
    return static_cast<int>(table_.integer(1, key, least, most));
  }

  std::vector<double> list(std::string_view key, int least, int most) {
    expect(key);
    advance();
    std::vector<double> values(
        table_.integer(1, fmt::format("the length of {}", key), least, most));
    if (table_.fields().size() != values.size() + 2) {
      throw table_.error("{} should have {} values, not {}", key, values.size(),
                         table_.fields().size() - 2);
    }
    for (size_t i = 0; i < values.size(); ++i) values[i] = table_.number(i + 2, key);
    return values;
  }

  // The key is followed by the words min, max and steps, and for a cut by a number.
  Axis axis(std::string_view key, size_t first) {
    expect(key);
    advance();
    table_.check_last(first + 2, key);
    const Axis axis{table_.number(first, "the minimum"), table_.number(first + 1, "the maximum"),
                    static_cast<int>(table_.integer(first + 2, "the step count", 2, kMostSteps))};
    if (axis.steps % 2 != 0) throw table_.error("the step count must be even, not {}", axis.steps);
    return axis;
  }

  void ignored(std::string_view what) {
    host_.note(table_.error("{} has no effect in this format; a Lua file can set it", what).what());
  }

  void add_value(double value, double min, double max, double flag) {
    values_.push_back(value);
    file_.bounds.push_back({min, max});
    file_.is_free.push_back(flag != 0);
  }

  void read_weight(const std::string& key, std::string_view flag_key) {
    const double value = scalar(key);
    scalar(key + "_step");
    const double min = scalar(key + "_min");
    const double max = scalar(key + "_max");
    const double flag = scalar(flag_key);
    flags_ += flag != 0 ? 1 : 0;
    add_value(value, min, max, flag);
  }

  // The four lists that follow a list of values. Those in [first, end) are fit parameters.
  void read_ranges(const std::string& prefix, const std::vector<double>& values, int least,
                   size_t first, size_t end) {
    const int most = 1000;
    list(prefix + "_step", least, most);
    const std::vector<double> min = list(prefix + "_min", least, most);
    const std::vector<double> max = list(prefix + "_max", least, most);
    const std::vector<double> flags = list("optimize_parameter", least, most);
    for (const double flag : flags) flags_ += flag != 0 ? 1 : 0;
    for (size_t i = first; i < end; ++i) add_value(values[i], min[i], max[i], flags[i]);
  }

  void read_background() {
    read_weight("background_weight", "optimize_background_weight");
    const std::vector<double> values = list("background_parameters", 4, 1000);
    file_.model.inner_power = values[0];
    file_.model.outer_power = values[3];
    if (values[2] != file_.model.halo_radius) ignored("a halo radius other than 12");
    if (std::any_of(values.begin() + 4, values.end(), [](double v) { return v != 0; })) {
      ignored("a background parameter beyond the fourth");
    }
    read_ranges("background", values, 4, 1, 2);
  }

  void read_stream() {
    read_weight("stream_weight", "optimize_weight");
    read_ranges("stream", list("stream_parameters", 5, 5), 5, 0, 5);
  }

  TableReader table_;
  Host& host_;
  bool needs_line_ = false;
  ParameterFile file_;
  std::vector<double> values_;
  int flags_ = 0;
};

}  // namespace

ParameterFile parse_legacy_parameters(const std::string& name, std::string_view text, Host& host) {
  return LegacyReader(name, text, host).read();
}

}  // namespace starwake::separation
