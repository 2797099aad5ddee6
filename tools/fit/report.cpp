#include "tools/fit/report.hpp"

#include <fmt/format.h>

#include "common/app/result_file.hpp"
#include "nbody/report.hpp"
#include "tools/fit/stream.hpp"

namespace starwake::fit {
namespace {

double error_of(const Findings& findings, size_t i) {
  return findings.covariance.empty() ? NAN : std::sqrt(findings.covariance[i][i]);
}

std::string table_row(std::string_view name, double value, double error, std::string_view remark) {
  const std::string spread = error > 0 ? fmt::format("+- {:.2g}", error) : "";
  std::string row = fmt::format("{:28}{:>13.7g}  {:12}{}", name, value, spread, remark);
  return row.erase(row.find_last_not_of(' ') + 1) + "\n";
}

Json best_json(const Report& report) {
  const Evaluation& best = *report.ledger.best();
  const Findings& findings = report.findings;
  Json json = {{"parameters", best.trial.parameters}, {"likelihood", best.likelihood()}};
  for (size_t i = 0; i < findings.covariance.size(); ++i)
    json["errors"].push_back(error_of(findings, i));
  if (!findings.covariance.empty()) json["covariance"] = findings.covariance;
  if (!findings.ranges.empty()) json["ranges"] = findings.ranges;
  json["at_bound"] = Json::array();
  for (const size_t i : findings.at_bound)
    json["at_bound"].push_back(report.ledger.space()[i].name);
  return json;
}

Json evaluations_json(const Ledger& ledger) {
  Json json;
  for (const Evaluation& one : ledger.evaluations()) {
    json["stage"].push_back(one.stage);
    json["parameters"].push_back(one.trial.parameters);
    json["likelihood"].push_back(one.likelihood());
    json["coarse"].push_back(!one.trial.is_exact());
    json["coarseness"].push_back(one.trial.coarseness);
    json["reseed"].push_back(one.trial.reseed);
  }
  return json;
}

Json stream_json(const Stream& stream, const Report& report) {
  Json json = Json::object();
  const nbody::Workunit& workunit = stream.workunit();
  if (const auto best = Simulated::from(report.ledger.best()->answer, stream.grid())) {
    json = score_json(best->score, best->score.total, stream.scorer().terms());
    json["model"] = histogram_json(best->model, workunit.has_long_rows());
    json["data"] = histogram_json(stream.scorer().data(), workunit.has_long_rows());
    json["view"] = view_json(workunit);
  }
  if (!report.findings.refits.empty()) json["refits"] = report.findings.refits;
  for (const Derived& quantity : report.findings.dwarf)
    json["dwarf"][quantity.key] = {{"value", quantity.value}, {"error", quantity.error}};
  return json;
}

}  // namespace

std::string fit_table(const Ledger& ledger, const Findings& findings) {
  const Evaluation& best = *ledger.best();
  const Point& values = best.trial.parameters;
  std::string text = fmt::format("likelihood {} after {} evaluations\n", best.likelihood(),
                                 ledger.evaluations().size());
  for (size_t i = 0; i < values.size(); ++i) {
    const Parameter& p = ledger.space()[i];
    const double error = error_of(findings, i);
    const bool is_high = p.upper - values[i] < values[i] - p.lower;
    const double telling = std::min((p.upper - p.lower) / 5, p.lower > 0 ? values[i] : INFINITY);
    const char* remark = !p.is_free() ? "fixed"
                         : std::ranges::count(findings.at_bound, i) > 0
                             ? (is_high ? "at its upper bound" : "at its lower bound")
                         : !findings.covariance.empty() && !(error < telling) ? "hardly constrained"
                                                                              : "";
    const std::string range =
        p.is_free() && !findings.ranges.empty()
            ? fmt::format("{:.4g} to {:.4g}", findings.ranges[i][0], findings.ranges[i][1])
            : "";
    text += table_row(p.name, values[i], error,
                      range + (range.empty() || *remark == 0 ? "" : ", ") + remark);
  }
  for (const Derived& quantity : findings.dwarf)
    text += table_row(quantity.label, quantity.value, quantity.error, "");
  return text + fmt::format("-np {} -p {}\n", values.size(), fmt::join(values, " "));
}

std::string sweep_table(const Ledger& ledger, const std::vector<SweepAxis>& axes) {
  std::string text = "#";
  for (const SweepAxis& axis : axes) text += " " + ledger.space()[axis.index].name;
  text += " likelihood\n";
  for (const Evaluation& one : ledger.evaluations()) {
    for (const SweepAxis& axis : axes) text += fmt::format("{} ", one.trial.parameters[axis.index]);
    text += fmt::format("{}\n", one.likelihood());
  }
  return text;
}

void write_report(const Report& report) {
  const Options& options = report.options;
  const separation::InputOptions& stripe = options.stripe;
  Json json = options.is_nbody ? Json{{"reseed", options.reseed}}
                               : Json{{"modfit", stripe.modfit}, {"power_law", stripe.power_law}};
  for (const Parameter& p : report.ledger.space()) {
    json["parameters"]["names"].push_back(p.name);
    json["parameters"]["lower"].push_back(p.lower);
    json["parameters"]["upper"].push_back(p.upper);
  }
  json["finished"] = report.findings.finished;
  json["best"] = best_json(report);
  if (const auto* stream = dynamic_cast<const Stream*>(&report.problem))
    json.update(stream_json(*stream, report));
  for (const SweepAxis& axis : report.axes) {
    json["axes"].push_back({{"index", axis.index},
                            {"name", report.ledger.space()[axis.index].name},
                            {"values", axis.values}});
  }
  json["evaluations"] = evaluations_json(report.ledger);
  const std::string app = fmt::format("{}-{}", options.task == Task::kFit ? "fit" : "sweep",
                                      options.is_nbody ? "nbody" : "separation");
  RunRecord record{app,
                   report.problem.digest(),
                   report.words,
                   options.seed,
                   report.problem.device(),
                   report.setup_seconds,
                   report.compute_seconds};
  record.files = {{"parameters", stripe.parameter_file}, {"stars", stripe.star_file}};
  if (options.is_nbody)
    record.files = {{"script", options.script_file}, {"data", options.data_file}};
  write_result_file(options.app.result_file, record, std::move(json));
}

Point best_parameters_in(const Path& result_file) {
  const std::string text = read_text(result_file, size_t{1} << 30);
  try {
    return Json::parse(text).at("best").at("parameters");
  } catch (const Json::exception&) {
    throw Error("{}: this is not the result file of a fit", result_file.string());
  }
}

}  // namespace starwake::fit
