#include "separation/bundle.hpp"

#include <nlohmann/json.hpp>

#include "separation/input.hpp"

namespace starwake::separation {

Job read_job(const Options& options, Session& session) {
  const InputOptions& input = options.input;
  const ParameterFile file =
      read_parameter_file(session.resolve(input.parameter_file), options.fit_values, session);
  const size_t streams = file.parameters.streams.size();
  Job job;
  job.model = input.completed(file.model);
  const bool has_candidates = !options.candidate_file.empty();
  job.units = has_candidates
                  ? Candidates::read(session.resolve(options.candidate_file), streams, session)
                  : Candidates(work_units(file, options.fit_values));
  job.announced_units = job.units.size();
  const bool uses_file_values = !has_candidates && options.fit_values.empty();
  job.values_per_unit =
      uses_file_values ? file.flag_count.value_or(0) : Parameters::count_for(streams);
  for (size_t i = 0; i < job.units.size(); ++i) {
    try {
      validate(job.units[i]);
    } catch (const Error& error) {
      job.refusal = fmt::format(
          "{}: {}", uses_file_values ? input.parameter_file : fmt::format("work unit {}", i + 1),
          error.what());
      job.units.truncate(i);
    }
  }
  if (job.units.size() == 0) throw Error("{}", job.refusal);
  job.stars = read_stars(session.resolve(input.star_file), session);
  job.digest = digest_of(job.model, job.stars, input.method).add(job.units.bytes()).hex();
  return job;
}

Bundle::Bundle(const Job& job, const Options& options, Host& host)
    : job_(job),
      options_(options),
      host_(host),
      components_(options.keeps_only_scores ? 0 : job.units.streams() + 1),
      checkpoint_(options.app.checkpoint_file, "separation",
                  Digest().add(job.digest).add(components_ == 0 ? "scores only" : "").hex(), host) {
  if (!options.app.ignore_checkpoint)
    checkpoint_.open([this](const nlohmann::json& state) { restore(state); });
}

Result Bundle::result(size_t unit) const {
  const double* at = &values_[unit * width()];
  return {{at, at + components_}, {at + components_, at + 2 * components_}, at[2 * components_]};
}

void Bundle::finish(Evaluator& evaluator, const Device& device) {
  const bool saves = options_.app.saves_on(device.info());
  const size_t all = job_.units.size();
  try {
    while (finished() < all) {
      const size_t done = finished();
      const size_t count = std::min(evaluator.batch_size(job_.units.streams()), all - done);
      const auto report = [&](double share) {
        host_.progress((static_cast<double>(done) + share * static_cast<double>(count)) /
                       static_cast<double>(all));
      };
      report(0);
      for (const Result& result : evaluator.evaluate(job_.units.slice(done, count), report)) {
        for (const std::vector<double>* part : {&result.integrals, &result.likelihoods})
          values_.insert(values_.end(), part->data(), part->data() + components_);
        values_.push_back(result.total);
      }
      report(1);
      if (saves && host_.checkpoint_due()) save();
    }
  } catch (const std::runtime_error&) {
    if (saves && finished() > 0) save();
    throw;
  }
}

void Bundle::save() { checkpoint_.save({{"results", packed(values_)}}); }

void Bundle::restore(const nlohmann::json& state) {
  std::vector<double> values = unpacked(state.at("results"));
  if (values.size() % width() != 0 || values.size() / width() > job_.units.size())
    throw Error("the results do not fit the job");
  values_ = std::move(values);
}

}  // namespace starwake::separation
