#include "nbody/score/likelihood.hpp"

#include <algorithm>

#include "common/error.hpp"
#include "common/math.hpp"

namespace starwake::nbody {
namespace {

constexpr double kUnmeasuredPenalty = 25;
constexpr double kFarthestTransport = 50;  // degrees
constexpr double kNearlyEmptyShare = 1e-4;

double count_in(const Histogram& histogram, size_t row) {
  return std::round(histogram.rows[row].fraction.value * histogram.count);
}

double count_in(const Histogram& histogram, std::span<const size_t> rows) {
  double total = 0;
  for (const size_t row : rows) total += count_in(histogram, row);
  return total;
}

void check_counts(const Histogram& histogram, const Histogram& data) {
  for (size_t k = 0; k < histogram.rows.size(); ++k) {
    const double fraction = histogram.rows[k].fraction.value;
    if (data.is_masked(k) || (fraction >= 0 && fraction <= 1e3)) continue;
    throw Error(
        "{}: the count at Lambda = {:g} is {}; mask the row by making its first column 0, or make "
        "the count 0",
        histogram.place_of(k), histogram.rows[k].lambda, fraction < 0 ? "negative" : "far above n");
  }
}

// The model's side of a row, averaged over the measured rows of a window.
Measurement windowed(const Histogram& model, Statistic statistic, size_t row, size_t reach) {
  double sum = 0;
  double variance = 0;
  double measured = 0;
  for (size_t k = row - std::min(row, reach); k <= row + reach && k < model.rows.size(); ++k) {
    const Measurement& m = model.rows[k].statistics[statistic];
    if (m.error <= 0) continue;
    sum += m.value;
    variance += square(m.error);
    ++measured;
  }
  return measured > 0 ? Measurement{sum / measured, std::sqrt(variance) / measured} : Measurement{};
}

double stirling(double x) { return (x + 0.5) * portable::log(x); }

}  // namespace

double Score::clamped() const {
  if (!(total <= kWorstScore)) return kWorstScore;
  return total == 0 ? 1e-9 : total;
}

Scorer::Scorer(Histogram data, const Histogram& model, Terms terms, ShapeMethod method)
    : data_(std::move(data)), terms_(terms.set(kShapeTerm).set(kMassTerm)), method_(method) {
  check_counts(data_, data_);
  check_grid(model);
  check_counts(model, data_);
  check_columns(data_);
  check_columns(model);
  if (data_.count == 0) throw Error("{}: n is 0, so there is nothing to compare with", data_.name);
  if (terms_[kMomentumTerm]) {
    const Vector error = data_.momentum.value_or(AngularMomentum()).error;
    if (error.x * error.y * error.z == 0) {
      throw Error("{}: the angular momentum needs the keys L and LErr, with no error of 0",
                  data_.name);
    }
  }
  if (method_ == ShapeMethod::kEmd) find_range_rows();
}

void Scorer::check_grid(const Histogram& model) const {
  if (data_.lambda_bins != model.lambda_bins || data_.beta_bins != model.beta_bins) {
    throw Error(
        "{} has {} x {} bins (lambdaBins x betaBins), but {} has {} x {}; the grids must be the "
        "same",
        data_.name, data_.lambda_bins, data_.beta_bins, model.name, model.lambda_bins,
        model.beta_bins);
  }
  constexpr double kSlack = 0.006;  // admits centres written with two decimals
  const bool both_have_beta = data_.columns > 4 && model.columns > 4;
  for (size_t k = 0; k < data_.rows.size(); ++k) {
    const Row& d = data_.rows[k];
    const Row& m = model.rows[k];
    if (std::fabs(d.lambda - m.lambda) > kSlack ||
        (both_have_beta && std::fabs(d.beta - m.beta) > kSlack)) {
      throw Error(
          "{}: this bin is centred on ({:g}, {:g}), but that of {} on ({:g}, {:g}); the grids must "
          "be the same, so fill any gap with masked rows",
          data_.place_of(k), d.lambda, d.beta, model.name, m.lambda, m.beta);
    }
  }
}

void Scorer::check_columns(const Histogram& histogram) const {
  for (int s = 0; s < kStatistics; ++s) {
    if (!terms_[s] || histogram.has(static_cast<Statistic>(s))) continue;
    throw Error("{}: its {} columns have no {}; add them, or leave that term out ({} = false)",
                histogram.name, histogram.columns, kTermSwitches[s].what, kTermSwitches[s].key);
  }
}

void Scorer::find_range_rows() {
  const std::vector<LambdaRange> whole = {{-INFINITY, INFINITY}};
  if (data_.ranges.size() > 1000) throw Error("{}: there are more than 1000 ranges", data_.name);
  for (const auto [from, to] : data_.ranges.empty() ? whole : data_.ranges) {
    std::vector<size_t>& rows = range_rows_.emplace_back();
    for (size_t k = 0; k < data_.rows.size(); ++k) {
      if (!data_.is_masked(k) && data_.rows[k].lambda >= from && data_.rows[k].lambda <= to)
        rows.push_back(k);
    }
    if (count_in(data_, rows) == 0) {
      throw Error(
          "{}: no unmasked row has a star{}", data_.name,
          data_.ranges.empty()
              ? ""
              : fmt::format(" in the EMDRange from {:g} to {:g}; remove that range", from, to));
    }
    if (data_.beta_bins > 1 && rows.size() > kMostPilesOffALine) {
      throw Error("{}: with several beta bins, a range may have {} unmasked rows, not {}",
                  data_.name, kMostPilesOffALine, rows.size());
    }
  }
}

double Scorer::transport_term(const Histogram& model, Distance distance_of) const {
  double weighted = 0;
  double weights = 0;
  for (const std::vector<size_t>& rows : range_rows_) {
    const double in_data = count_in(data_, rows);
    const double in_model = count_in(model, rows);
    if (in_model == 0) return kWorstScore;
    std::vector<Pile> piles;
    for (const size_t k : rows) {
      const Row& row = data_.rows[k];
      piles.push_back({row.lambda, row.beta, row.fraction.value * data_.count / in_data,
                       model.rows[k].fraction.value * model.count / in_model});
    }
    const double distance = std::round(distance_of(piles) * 1e9) * 1e-9;
    if (distance >= kFarthestTransport) return kWorstScore;
    weighted -= 300 * portable::log(1 - distance / kFarthestTransport) * in_data;
    weights += in_data;
  }
  return weighted / weights;
}

double Scorer::unmasked_count(const Histogram& model) const {
  double count = model.count;
  for (size_t k = 0; k < model.rows.size(); ++k)
    count -= data_.is_masked(k) ? count_in(model, k) : 0;
  return count;
}

double Scorer::row_by_row_term(const Histogram& model) const {
  using portable::log;
  const double total = unmasked_count(model);
  if (total == 0) return INFINITY;
  double sum = 0;
  for (size_t k = 0; k < data_.rows.size(); ++k) {
    if (data_.is_masked(k)) continue;
    const auto [f, e] = data_.rows[k].fraction;
    const double count = count_in(model, k);
    const double q = count / total;
    const double stars = f * data_.count;
    const bool both_filled = f >= 1e-10 && q >= 1e-10;
    switch (method_) {
      case ShapeMethod::kOriginal:
        sum += square((f - q) / e);
        break;
      case ShapeMethod::kAltOriginal:
        sum += square(f - q) /
               (e * e + square(count_error(count, total, model.simulated.value_or(0))));
        break;
      case ShapeMethod::kChisqAlt:
        sum += f + q > 0 ? square(f - q) / (f + q) / 2 : 0;
        break;
      case ShapeMethod::kPoisson:
        sum += both_filled ? 2 * (f - q - q * log(f / q)) : 2 * f;
        break;
      case ShapeMethod::kKolmogorov:
        sum = std::max(sum, std::fabs(f - q));
        break;
      case ShapeMethod::kKullbackLeibler:
        sum += both_filled ? f * log(2 * f / (f + q)) + q * log(2 * q / (f + q)) : 0;
        break;
      default:
        if (count < 1e-10 || stars < 1e-10) break;
        sum += stirling(count + stars) - stirling(count) - stirling(stars) - log(2 * pi) / 2;
    }
  }
  return sum;
}

double Scorer::mass_term(const Histogram& model) const {
  if (model.count == 0) return INFINITY;
  const double count = unmasked_count(model);
  const double share = count / model.simulated.value_or(0);
  double data_variance = 0;
  for (size_t k = 0; k < data_.rows.size(); ++k) {
    if (!data_.is_masked(k)) data_variance += square(data_.rows[k].fraction.error * data_.count);
  }
  return square(data_.body_mass * data_.count - model.body_mass * count) /
         (2 * (square(data_.body_mass) * data_variance +
               square(model.body_mass) * count * share * (1 - share)));
}

double Scorer::statistic_term(const Histogram& model, Statistic statistic) const {
  const size_t reach = statistic == kBetaDispersion ? std::max(data_.beta_window - 1, 0) / 2 : 0;
  double sum = 0;
  for (size_t k = 0; k < data_.rows.size(); ++k) {
    const Measurement& d = data_.rows[k].statistics[statistic];
    if (data_.is_masked(k) || d.error <= 0) continue;
    const Measurement m = windowed(model, statistic, k, reach);
    sum += m.error > 0 ? square(d.value - m.value) / (square(d.error) + square(m.error))
                       : kUnmeasuredPenalty;
  }
  return sum / 2;
}

double Scorer::momentum_term(const Histogram& model) const {
  if (!model.momentum || !data_.momentum) return INFINITY;
  const Vector off = data_.momentum->mean - model.momentum->mean;
  const Vector error = data_.momentum->error;
  return (square(off.x / error.x) + square(off.y / error.y) + square(off.z / error.z)) / 2;
}

Score Scorer::score(const Histogram& model) const { return score_with(model, transport_distance); }

double Scorer::least_total(const Histogram& model) const {
  if (method_ != ShapeMethod::kEmd || data_.beta_bins == 1) return 0;
  return score_with(model, least_transport_distance).clamped();
}

Score Scorer::score_with(const Histogram& model, Distance distance_of) const {
  Score score;
  auto& terms = score.terms;
  terms[kShapeTerm] =
      method_ == ShapeMethod::kEmd ? transport_term(model, distance_of) : row_by_row_term(model);
  terms[kMassTerm] = mass_term(model);
  score.total = terms[kShapeTerm] + terms[kMassTerm];
  for (int t = 0; t <= kMomentumTerm; ++t) {
    if (!terms_[t]) continue;
    terms[t] = t == kMomentumTerm ? momentum_term(model)
                                  : statistic_term(model, static_cast<Statistic>(t));
    score.total += terms[t];
  }
  if (terms[kShapeTerm] == kWorstScore) score.total = kWorstScore;
  return score;
}

Score Scorer::score_run(const Histogram& model, size_t bodies) const {
  if (method_ != ShapeMethod::kEmd ||
      model.count >= kNearlyEmptyShare * static_cast<double>(bodies)) {
    return score(model);
  }
  Score worst;
  worst.terms[kShapeTerm] = kWorstScore;
  return worst;
}

}  // namespace starwake::nbody
