// A run's state in a checkpoint. Every field has a name, so that the format outlives the structs;
// docs/checkpoints.md lists them.
#include <bit>
#include <nlohmann/json.hpp>

#include "common/checkpoint.hpp"
#include "common/io/json_count.hpp"
#include "nbody/report.hpp"

namespace starwake::nbody {
namespace {

using nlohmann::json;

struct Field {
  const char* name;
  size_t first_plane;
  size_t planes;
};
constexpr Field kFields[] = {
    {"position", kPosition, 3}, {"velocity", kVelocity, 3},         {"mass", kMass, 1},
    {"tag", kTag, 1},           {"acceleration", kAcceleration, 3}, {"strength", kStrength, 1}};
static_assert(kStatePlanes == 12, "a new plane needs a field, and a default for older checkpoints");

// Of the planes before `end`.
json saved_planes(const SimulationState& state, size_t end) {
  const size_t bodies = state.body_count();
  json saved;
  for (const auto& [name, first, planes] : kFields) {
    if (first < end)
      saved[name] = packed(std::span(state.planes).subspan(first * bodies, planes * bodies));
  }
  return saved;
}

std::vector<double> restored_planes(const json& saved, size_t end, size_t bodies) {
  std::vector<double> all(kStatePlanes * bodies);
  for (const auto& [name, first, planes] : kFields) {
    if (first >= end) continue;
    const std::vector<double> values = unpacked(saved.at(name));
    if (values.size() != planes * bodies) throw Error("the number of bodies is wrong");
    std::ranges::copy(values, &all[first * bodies]);
  }
  // The bodies' order must be a permutation, which the rest of the program relies on.
  std::vector<bool> seen(bodies);
  for (const double tag : std::span(all).subspan(kTag * bodies, bodies)) {
    const u32 place = static_cast<u32>(std::bit_cast<u64>(tag)) >> 1;
    if (place >= bodies || seen[place]) throw Error("the bodies' order is broken");
    seen[place] = true;
  }
  return all;
}

json saved_vector(Vector v) { return {v.x, v.y, v.z}; }
Vector restored_vector(const json& v) { return {v.at(0), v.at(1), v.at(2)}; }

}  // namespace

json Run::saved() const {
  json saved = {{"pass", pass_},
                {"step", state_.step},
                {"evaluations", state_.evaluations},
                {"clock_origin", physics_.clock_origin},
                {"lmc_position", saved_vector(state_.cloud.position)},
                {"lmc_velocity", saved_vector(state_.cloud.velocity)},
                {"bodies", saved_planes(state_, kStatePlanes)}};
  if (!outcome_.is_best) return saved;
  json& best = saved["best"] = score_json(outcome_.score, outcome_.score.total, Terms().set());
  best["step"] = outcome_.step;
  best["model"] = histogram_json(outcome_.histogram, true);
  if (request_.wants_bodies)
    best["bodies"] = saved_planes(initial_state(outcome_.bodies, {}), kFramePlanes);
  return saved;
}

void Run::restore(const json& saved) {
  SimulationState state{
      json_count<u64>(saved.at("step")),
      {restored_vector(saved.at("lmc_position")), restored_vector(saved.at("lmc_velocity"))},
      json_count<u64>(saved.at("evaluations")),
      restored_planes(saved.at("bodies"), kStatePlanes, body_count_)};
  const int pass = json_count<int>(saved.at("pass"));
  const double clock_origin = saved.at("clock_origin");
  if (state.step > workunit_.steps || pass > workunit_.calibration_runs)
    throw Error("it is past the end");
  Outcome outcome;
  if (saved.contains("best") && workunit_.grid) {
    const json& best = saved["best"];
    const json score = {{"likelihood", best.at("likelihood")}, {"terms", best.at("terms")}};
    outcome = {
        json_count<u64>(best.at("step")), true, score_of(score), model_of(best.at("model")), {}};
    const Histogram empty = empty_histogram(*workunit_.grid);
    if (outcome.histogram.rows.size() != empty.rows.size()) throw Error("the grid is another");
    outcome.histogram.ranges = empty.ranges;
    if (request_.wants_bodies) {
      outcome.bodies =
          bodies_of({0, {}, 0, restored_planes(best.at("bodies"), kFramePlanes, body_count_)});
    }
  }
  state_ = std::move(state);
  outcome_ = std::move(outcome);
  pass_ = pass;
  physics_.clock_origin = clock_origin;
}

}  // namespace starwake::nbody
