#include "nbody/score/histogram_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "common/io/input_file.hpp"
#include "common/io/number_text.hpp"
#include "common/io/table.hpp"
#include "nbody/body.hpp"

namespace starwake::nbody {
namespace {

constexpr std::string_view kPunctuation = "={}[]()";
constexpr size_t kSizeLimit = 512 << 20;
constexpr size_t kMostKeys = 100;

class HistogramReader {
 public:
  HistogramReader(TableReader& table, Host& host) : table_(table), host_(host) {
    histogram_.name = table.name();
    histogram_.columns = 0;
  }

  Histogram read() {
    while (table_.next_line()) {
      const std::string_view first = table_.fields()[0];
      if (first == "<histogram>" || first == "</histogram>") continue;
      if (first.starts_with('!')) {
        has_long_rows_ = true;
      } else if (table_.line().find('=') != std::string_view::npos) {
        read_key(first);
      } else if (!histogram_.rows.empty() || !table_.is_heading()) {
        read_row();
      }
    }
    finish();
    return std::move(histogram_);
  }

 private:
  // 0 while a key is missing.
  long announced_rows() const { return long{histogram_.lambda_bins} * histogram_.beta_bins; }

  Vector read_vector(std::string_view key) const {
    if (table_.fields().size() != 4) throw table_.error("{} needs three numbers", key);
    return {table_.number(1, key), table_.number(2, key), table_.number(3, key)};
  }

  void read_ranges() {
    const size_t count = table_.fields().size() - 1;
    if (count % 2 != 0) throw table_.error("EMDRange needs pairs of numbers, but has {}", count);
    // They have always been read in single precision.
    const auto bound = [&](size_t field) {
      return double{static_cast<float>(std::clamp(table_.number(field, "EMDRange"), -1e9, 1e9))};
    };
    for (size_t i = 1; i < count; i += 2) histogram_.ranges.push_back({bound(i), bound(i + 1)});
    // A run writes its script's ranges as one flat list.
    histogram_.ranges_are_from_script = std::ranges::count(table_.line(), '{') == 1;
  }

  void read_key(std::string_view key) {
    if (!keys_.emplace(key).second) throw table_.error("{} is given twice", quoted(key));
    if (keys_.size() > kMostKeys) throw table_.error("there are more than {} keys", kMostKeys);
    Histogram& h = histogram_;
    const auto number = [&] {
      table_.check_last(1, key);
      return table_.number(1, key);
    };
    const auto whole = [&](int least, int most) {
      table_.check_last(1, key);
      return static_cast<int>(table_.integer(1, key, least, most));
    };
    if (key == "n") {
      h.count = number();
      if (h.count < 0) throw table_.error("n must not be negative");
    } else if (key == "massPerParticle") {
      h.body_mass = number();
      if (h.body_mass <= 0) throw table_.error("massPerParticle must be positive");
    } else if (key == "totalSimulated") {
      h.simulated = whole(0, INT32_MAX);
    } else if (key == "lambdaBins") {
      h.lambda_bins = whole(1, kMostBins);
    } else if (key == "betaBins") {
      h.beta_bins = whole(1, kMostBins);
    } else if (key == "betaDispBins") {
      h.beta_window = whole(0, kMostBins);
    } else if (key == "EMDRange") {
      read_ranges();
    } else if (key == "L") {
      momentum_.mean = read_vector(key);
    } else if (key == "LErr") {
      momentum_.error = read_vector(key);
    } else if (key != "hasPM" && key != "phi" && key != "theta" && key != "psi") {
      host_.note(table_.error("the key {} is not known, and is skipped", quoted(key)).what());
    }
    if (announced_rows() > kMostBins)
      throw table_.error("lambdaBins times betaBins must be at most {}", kMostBins);
  }

  // The first row decides the layout; surplus columns are ignored.
  int layout_of(size_t fields) const {
    if (has_long_rows_ && fields < 15)
      throw table_.error("after a line with \"!\", rows need 15 or 19 columns");
    for (const int columns : {19, 15, 9}) {
      if (static_cast<int>(fields) >= columns) return columns;
    }
    if (fields == 4 || fields == 5 || fields == 7) return static_cast<int>(fields);
    throw table_.error("a row has 4, 5, 7, 9, 15 or 19 columns, not {}", fields);
  }

  void read_row() {
    Histogram& h = histogram_;
    const size_t fields = table_.fields().size();
    if (h.rows.empty()) h.columns = layout_of(fields);
    if (static_cast<int>(fields) < h.columns) {
      throw table_.error("this row has {} columns, but the first has {}", fields, h.columns);
    }
    if (h.rows.size() == kMostBins) throw table_.error("there are more than {} rows", kMostBins);
    if (announced_rows() > 0 && std::ssize(h.rows) == announced_rows()) {
      throw table_.error("there are more than {} rows, but lambdaBins and betaBins are {} and {}",
                         h.rows.size(), h.lambda_bins, h.beta_bins);
    }
    size_t field = 0;
    h.masked.push_back(table_.integer(field++, "the use flag", 0, INT32_MAX) == 0);
    h.lines.push_back(table_.line_number());
    const auto next = [&] {
      ++field;
      return table_.number(field - 1, "each column");
    };
    Row& row = h.rows.emplace_back();
    row.lambda = next();
    if (h.columns > 4) row.beta = next();
    if (std::max(std::fabs(row.lambda), std::fabs(row.beta)) > kLargestAngle)
      throw table_.error("a bin's centre must be within +-{} degrees", kLargestAngle);
    row.fraction = {next(), next()};
    for (int s = 0; s < kStatistics; ++s) {
      if (h.has(static_cast<Statistic>(s))) row.statistics[s] = {next(), next()};
    }
  }

  void finish() {
    Histogram& h = histogram_;
    if (h.rows.empty()) throw Error("{}: there are no rows", h.name);
    if (!keys_.contains("n") || !keys_.contains("massPerParticle")) {
      throw Error(
          "{}: the key {} is missing. Before the rows, give \"n = \" the number of stars in the "
          "unmasked rows, and \"massPerParticle = \" the mass of one, in units of {} solar masses",
          h.name, keys_.contains("n") ? "massPerParticle" : "n", kSolarMassesPerUnit);
    }
    const auto rows = static_cast<int>(h.rows.size());
    if (h.beta_bins == 0) {
      h.beta_bins = static_cast<int>(std::ranges::count(h.rows, h.rows[0].lambda, &Row::lambda));
    }
    if (h.lambda_bins == 0) h.lambda_bins = rows / h.beta_bins;
    if (announced_rows() != rows) {
      throw Error("{}: there are {} rows, but lambdaBins and betaBins are {} and {}",
                  h.place_of(rows - 1), rows, h.lambda_bins, h.beta_bins);
    }
    if (keys_.contains("L")) h.momentum = momentum_;
  }

  TableReader& table_;
  Host& host_;
  Histogram histogram_;
  AngularMomentum momentum_;
  std::set<std::string> keys_;
  bool has_long_rows_ = false;
};

}  // namespace

Histogram read_histogram(const Path& path, Host& host, Digest& digest) {
  InputFile file(path, kSizeLimit);
  Histogram histogram;
  digest.add_pieces([&](const Digest::Append& append) {
    TableReader table(file, kPunctuation, append);
    histogram = HistogramReader(table, host).read();
  });
  return histogram;
}

Histogram read_histogram(const Path& path, Host& host) {
  Digest unused;
  return read_histogram(path, host, unused);
}

std::string histogram_text(const Histogram& histogram, bool long_rows) {
  std::string text = fmt::format("n = {:.0f}\nmassPerParticle = {:12.15f}\n", histogram.count,
                                 histogram.body_mass);
  if (histogram.simulated) text += fmt::format("totalSimulated = {:.0f}\n", *histogram.simulated);
  text +=
      fmt::format("lambdaBins = {}\nbetaBins = {}\n", histogram.lambda_bins, histogram.beta_bins);
  if (histogram.momentum) {
    const auto [mean, error] = *histogram.momentum;
    if (mean.x != 0 && mean.y != 0 && mean.z != 0 && is_finite(mean) && is_finite(error)) {
      text += fmt::format("L = {{{:f}, {:f}, {:f}}}\nLErr = {{{:f}, {:f}, {:f}}}\n", mean.x, mean.y,
                          mean.z, error.x, error.y, error.z);
    }
  }
  if (!histogram.ranges.empty()) {
    std::vector<double> bounds;
    for (const auto [from, to] : histogram.ranges) bounds.insert(bounds.end(), {from, to});
    text += fmt::format("EMDRange = {{{:f}}}\n", fmt::join(bounds, ", "));
  }
  if (long_rows) text += "hasPM = 1\n!\n";
  for (size_t k = 0; k < histogram.rows.size(); ++k) {
    const Row& row = histogram.rows[k];
    const auto append = [&](double first, double second) {
      for (const double value : {first, second}) {
        text += ' ';
        append_fixed(text, value, 15);
      }
    };
    text += histogram.is_masked(k) ? '0' : '1';
    append(row.lambda, row.beta);
    append(row.fraction.value, row.fraction.error);
    for (int s = 0; s < (long_rows ? kStatistics : kMeanVelocity); ++s) {
      append(row.statistics[s].value, row.statistics[s].error);
    }
    text += (k + 1) % histogram.beta_bins == 0 ? "\n\n" : "\n";
  }
  return text;
}

std::string column_names(bool long_rows) {
  return fmt::format(
      "# UseBin, Lambda, Beta, Normalized Counts, Count Error, Beta Dispersion, "
      "Beta Dispersion Error, LOS Velocity Dispersion, Velocity Dispersion Error{}\n",
      long_rows ? ", LOS Velocity, LOS Velocity Error, Beta Average, Beta Average Error, Distance, "
                  "Distance Error, PM (Dec), PM (Dec) Error, PM (RA), PM (RA) Error"
                : "");
}

}  // namespace starwake::nbody
