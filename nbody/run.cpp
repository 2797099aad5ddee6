#include "nbody/run.hpp"

#include <map>

#include "common/error.hpp"

namespace starwake::nbody {

Run::Run(const Workunit& workunit, Bodies bodies, Request request, Host& host)
    : workunit_(workunit),
      request_(std::move(request)),
      host_(host),
      physics_(workunit.physics),
      body_count_(bodies.size()),
      state_(initial_state(bodies, physics_.cloud_start)) {
  request_.wants_histogram |= request_.scorer != nullptr || request_.wants_last_histogram;
  if (request_.wants_histogram) visible_ = visible_bodies(bodies);
  if (workunit.calibration_runs > 0) first_bodies_ = std::move(bodies);
}

double Run::remaining_flops() const {
  const auto steps =
      static_cast<double>((workunit_.calibration_runs - pass_ + 1) * workunit_.steps - state_.step);
  // A Lua potential keeps the host busy, whatever the device.
  return physics_.scripted_field ? 0
                                 : steps * estimated_flops_per_step(physics_.gravity, body_count_);
}

void Run::finish(Device& device, const std::function<void()>& save) {
  for (run_pass(device, save); pass_ < workunit_.calibration_runs; run_pass(device, save)) {
    physics_.clock_origin = static_cast<double>(outcome_.step) * physics_.dt;
    state_ = initial_state(first_bodies_, physics_.cloud_start);
    outcome_ = {};
    ++pass_;
  }
}

bool Run::is_in_window(u64 step) const {
  return request_.scorer != nullptr && workunit_.window_start && step > 0 &&
         static_cast<double>(step) / static_cast<double>(workunit_.steps) >=
             *workunit_.window_start;
}

// No later than the next step that is written, or the last before the window.
u64 Run::next_stop(u64 step) const {
  u64 stop = workunit_.steps;
  if (is_in_window(stop) && !is_in_window(step + 1)) {
    const double first =
        std::floor(std::max(0.0, workunit_.window_start.value_or(1)) * static_cast<double>(stop));
    stop = std::max(step + 2, static_cast<u64>(first)) - 1;
  }
  if (const u64 period = workunit_.snapshot_period; period > 0 && request_.snapshot) {
    stop = std::min(stop, ((step + 1) / period + 1) * period - 1);
  }
  return stop;
}

void Run::take_snapshots(Simulation& simulation) const {
  if (!request_.snapshot) return;
  const u64 step = simulation.step();
  const u64 period = workunit_.snapshot_period;
  if (step == 0 && workunit_.writes_initial_state)
    request_.snapshot(std::nullopt, simulation.bodies());
  if (period > 0 && step < workunit_.steps && (step + 1) % period == 0)
    request_.snapshot(step, simulation.bodies());
}

std::optional<Observer> Run::observer_for(Device& device, Layout layout, u32 frames) const {
  if (!request_.wants_histogram) return std::nullopt;
  Extras extras{workunit_.has_long_rows(), {}};
  if (request_.scorer != nullptr && workunit_.terms[kMomentumTerm])
    extras.momentum_ranges = request_.scorer->data().ranges;
  return std::make_optional<Observer>(device, layout, workunit_.observing, workunit_.grid.value(),
                                      visible_, std::move(extras), frames);
}

// Leaves out those that a quick bound shows to be worse than another, or than the best so far.
std::vector<std::optional<Score>> Run::scores_of(std::span<const Histogram> histograms) const {
  if (request_.scorer == nullptr) return {histograms.size(), Score()};
  std::multimap<double, size_t> by_bound;
  for (size_t i = 0; i < histograms.size(); ++i)
    by_bound.emplace(request_.scorer->least_total(histograms[i]), i);
  std::vector<std::optional<Score>> scores(histograms.size());
  double best = outcome_.is_best ? outcome_.score.clamped() : kWorstScore;
  for (const auto& [bound, i] : by_bound) {
    if (bound > best) break;
    best = std::min(
        best, scores[i].emplace(request_.scorer->score_run(histograms[i], body_count_)).clamped());
  }
  return scores;
}

// Scoring a step twice, as a resumed run may, changes nothing.
void Run::record(Simulation& simulation, std::optional<Observer>& observer) {
  if (simulation.step() != workunit_.steps && !is_in_window(simulation.step())) return;
  const Frames frames = simulation.frames();
  std::vector<Histogram> histograms =
      observer ? observer->observe(frames) : std::vector<Histogram>(frames.count);
  if (simulation.step() == workunit_.steps && request_.wants_last_histogram)
    last_histogram_ = histograms.back();
  const std::vector<std::optional<Score>> scores = scores_of(histograms);
  std::optional<Outcome> chosen;
  for (u32 frame = 0; frame < frames.count; ++frame) {
    const std::optional<Score>& score = scores[frame];
    if (!score) continue;
    Outcome now{frames.first_step + frame, false, *score, std::move(histograms[frame]), {}};
    const Outcome& best = chosen ? *chosen : outcome_;
    now.is_best = is_in_window(now.step) &&
                  now.score.clamped() < (best.is_best ? best.score.clamped() : kWorstScore);
    if (now.is_best || (!best.is_best && now.step == workunit_.steps)) chosen = std::move(now);
  }
  if (!chosen) return;
  if (request_.wants_bodies) {
    outcome_ = {};
    chosen->bodies = simulation.bodies(chosen->step);
  }
  outcome_ = std::move(*chosen);
}

void Run::run_pass(Device& device, const std::function<void()>& save) {
  Simulation simulation(device, physics_, state_);
  // A GPU may fail, and then the CPU starts from this state.
  const auto release_state = [&] {
    if (device.is_cpu()) state_ = {};
  };
  const auto save_state = [&] {
    state_ = simulation.state();
    save();
    release_state();
  };
  release_state();
  const u32 frames = is_in_window(workunit_.steps)
                         ? frames_at_once(device, simulation.layout(), workunit_.grid.value())
                         : 1;
  std::optional<Observer> observer = observer_for(device, simulation.layout(), frames);
  const auto all_steps =
      static_cast<double>(std::max<u64>(1, (workunit_.calibration_runs + 1) * workunit_.steps));
  try {
    for (;; simulation.advance_towards(next_stop(simulation.step()))) {
      take_snapshots(simulation);
      record(simulation, observer);
      host_.progress(static_cast<double>(pass_ * workunit_.steps + simulation.step()) / all_steps);
      if (simulation.step() == workunit_.steps) break;
      if (save && host_.checkpoint_due()) save_state();
      if (is_in_window(simulation.step() + 1)) simulation.keep_frames(frames);
    }
  } catch (const Interrupted&) {
    if (!save) throw;
    // A resumed run scores the saved step, but not the frames before it.
    device.stop_yielding();
    if (simulation.frames().count > 1) record(simulation, observer);
    save_state();
    throw;
  }
  if (keeps_final_state) state_ = simulation.state();
}

}  // namespace starwake::nbody
