#include "separation/evaluator.hpp"
#include "tests/fit/mock_stripe.hpp"
#include "tests/support/files.hpp"
#include "tools/fit/dwarf.hpp"
#include "tools/fit/emulator.hpp"
#include "tools/fit/estimator.hpp"
#include "tools/fit/minimise.hpp"
#include "tools/fit/stream.hpp"
#include "tools/fit/stripe.hpp"

namespace starwake::fit {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;

TEST(Journal, RestoresEveryBitAndPassesOverDamage) {
  const Scratch scratch;
  const Answer awkward = {0.1 + 0.2, -1e-310, INFINITY, 1e300};
  {
    Journal journal(scratch / "state", "abc", false);
    journal.add("run", {1, -2.5}, awkward);
    journal.add("run", {2}, {});
    journal.add("run", {3}, {77});
    journal.add("run", {4}, {123456});
  }
  const std::string text = replaced(scratch.read("state"), "= 77", "= 78");
  scratch.write("state", text.substr(0, text.size() - 12));
  Journal(scratch / "state", "abc", false).add("run", {5}, {6});

  const Journal journal(scratch / "state", "abc", false);
  EXPECT_EQ(journal.find("run", {1, -2.5}), awkward);
  EXPECT_EQ(journal.find("run", {2}), Answer());
  EXPECT_EQ(journal.find("run", {3}), std::nullopt);
  EXPECT_EQ(journal.find("run", {4}), std::nullopt);
  EXPECT_EQ(journal.find("run", {5}), Answer{6});
  EXPECT_EQ(journal.find("other", {5}), std::nullopt);
}

TEST(Journal, RecallsOnlyAnAnswerOfTheRightSize) {
  const Scratch scratch;
  Journal journal(scratch / "state", "abc", false);
  journal.add("run", {1}, {7});
  EXPECT_EQ(journal.recall("run", {1}, 2, [] { return Answer{8, 9}; }), Answer({8, 9}));
  EXPECT_EQ(journal.recall("run", {1}, 2, [] { return Answer{0, 0}; }), Answer({8, 9}));
  EXPECT_EQ(journal.recall("run", {2}, 2, [] { return Answer(); }), Answer());
  EXPECT_EQ(journal.find("run", {2}), std::nullopt);
}

TEST(Journal, ReadsTheFirstVersion) {
  const Scratch scratch;
  scratch.write(
      "state",
      "starwake-fit-state 1 abc\n"
      "dwarf 0 0 0.5 0.2473371 12.01244 200 = 2670226.9085668023 8010680.725700406 "
      "10680907.63426721 1228304.3779407288 154.170128284288 17.333748846528632 59d2f7de\n");
  const Journal journal(scratch / "state", "abc", false);
  EXPECT_EQ(journal.find("dwarf", {0, 0, 0.5, 0.2473371, 12.01244, 200}).value_or(Answer{0}).back(),
            17.333748846528632);
}

TEST(Journal, LeavesOtherFilesAlone) {
  const Scratch scratch;
  for (const auto& [text, cause] : {std::pair{"my notes\n", "not the state of a fit"},
                                    {"starwake-fit-state 2 abc\n", "later Starwake"},
                                    {"starwake-fit-state 1 xyz\n", "other inputs"}}) {
    const Path path = scratch.write("state", text);
    EXPECT_THAT(error_of([&] { Journal(path, "abc", false); }), HasSubstr(cause));
    EXPECT_EQ(scratch.read("state"), text);
  }
}

TEST(Workers, RunEachJobOnceAndPassOnAFailure) {
  std::vector<int> runs(100);
  in_parallel(runs.size(), 3, [&](size_t index, size_t) { ++runs[index]; });
  EXPECT_THAT(runs, testing::Each(1));
  const auto failing = [](size_t index, size_t) {
    if (index == 7) throw Error("seven");
  };
  EXPECT_EQ(error_of([&] { in_parallel(100, 3, failing); }), "seven");
}

// (x - y)^2 + 0.01 (x + y - 4)^2 is least at (2, 2), and with y <= 1 at x = 1.03 / 1.01.
TEST(Minimise, EndsExactlyOnABound) {
  const Function valley = [](const Point& p, Point* gradient) {
    const double across = p[0] - p[1];
    const double along = p[0] + p[1] - 4;
    if (gradient != nullptr) *gradient = {2 * across + 0.02 * along, -2 * across + 0.02 * along};
    return square(across) + 0.01 * square(along);
  };
  const Space space = {{"x", -5, 5}, {"y", -5, 1}};
  const Cholesky hessian(Rows{{2.5, 0}, {-2, 2}});
  const auto corner = ElementsAre(DoubleNear(1.03 / 1.01, 1e-5), 1.0);
  EXPECT_THAT(minimise(valley, space, {-3, 0}, {1e-14, 100}).at, corner);
  EXPECT_THAT(minimise(valley, space, {-3, 0}, {1e-14, 100}, hessian).at, corner);
}

// A wide bowl lies at -2, a deeper one at (3, 3), and a part of the plane has no value.
TEST(Explore, FindsTheDeeperBowlWhateverOtherThreadsDo) {
  const auto bowls = [](const Point& p) {
    if (p[0] > 4.5) return double{NAN};
    return std::min(0.1 * (square(p[0] + 2) + square(p[1] + 2)),
                    square(p[0] - 3) + square(p[1] - 3) - 5);
  };
  Rows found(8);
  in_parallel(found.size(), 4, [&](size_t i, size_t) {
    Random random(1);
    found[i] = explore(bowls, Space(2, {"", -5, 5}), {40, 2000}, random).at;
  });
  EXPECT_THAT(found[0], testing::Each(DoubleNear(3, 1e-3)));
  EXPECT_THAT(found, testing::Each(found[0]));
}

TEST(Seams, FoldATubeOntoItself) {
  Space space(8, {"", 0, 3.14});
  Random random(1);
  for (int i = 0; i < 100; ++i) {
    Point values(8);
    for (double& value : values) value = random.between(-10, 10);
    const Point folded = Seams(space).folded(values);
    const auto axis = [](const Point& p) { return direction(degrees(p[6]), 90 - degrees(p[5])); };
    EXPECT_NEAR(std::fabs(dot(axis(values), axis(folded))), 1, 1e-12);
    for (const double angle : {folded[5], folded[6]}) EXPECT_NEAR(angle, pi / 2, pi / 2);
  }
  space[6].upper = 2;
  EXPECT_EQ(Seams(space).open_space()[5].upper, 3.14);
}

TEST(BinnedStripe, HasTheGradientOfItsValueAndOneAnswerOnEveryInstructionSet) {
  const separation::Stars stars = mock_stars(300, 1);
  Host host;
  for (int kind = 0; kind < 3; ++kind) {
    separation::Model model = mock_model();
    model.boxes.push_back({{18, 21, 4}, {350.5, 353, 4}, {-1, 0, 4}});
    model.modfit = kind == 0;
    model.inner_power = kind == 0 ? 1 : 2.5;
    model.c = kind == 1 ? 1e-6 : 0;
    model.power_law = kind == 2;
    const StripeCells cells(model, stars);
    Point values = kMockTruth;
    values[kHaloWeight] = 0.98;
    values[index_of(1, kSigma)] = 0.4;
    BinnedStripe binned(cells, {}, host);
    Point gradient;
    const double value = binned.log_likelihood(values, &gradient);
    for (size_t i = 0; i < values.size(); ++i) {
      Point up = values;
      Point down = values;
      up[i] += 1e-6;
      down[i] -= 1e-6;
      const double slope = (binned.log_likelihood(up) - binned.log_likelihood(down)) / 2e-6;
      EXPECT_NEAR(gradient[i], slope, 1e-3 + 1e-4 * std::fabs(slope)) << kind << " " << i;
    }
    for (const Simd simd : supported_simd()) {
      ComputeOptions options;
      options.simd = simd;
      Point other;
      EXPECT_EQ(BinnedStripe(cells, options, host).log_likelihood(values, &other), value);
      EXPECT_EQ(other, gradient);
    }
  }
}

TEST(BinnedStripe, FollowsTheTrueLikelihood) {
  separation::Model model = mock_model();
  model.modfit = true;
  const separation::Stars stars = mock_stars(2000, 2);
  Host host;
  Device cpu(cpu_candidate({}), {}, host);
  separation::Evaluator evaluator(cpu, model, stars, separation::Method::kFast);
  const StripeCells cells(model, stars);
  BinnedStripe binned(cells, {}, host);
  const auto exact = [&](const Point& values) {
    const auto unit = separation::Parameters::from_values(values);
    return evaluator.evaluate({&unit, 1}).front().total * 2000 * std::numbers::ln10;
  };
  for (const auto& [i, value] : {std::pair{kHaloWeight, 0.1},
                                 {kFlattening, 0.15},
                                 {index_of(0, kRadius), 35},
                                 {index_of(1, kMu), 375}}) {
    Point other = kMockTruth;
    other[i] = value;
    const double change = exact(other) - exact(kMockTruth);
    EXPECT_LT(change, -15) << i;
    EXPECT_NEAR((binned.log_likelihood(other) - binned.log_likelihood(kMockTruth)) / change, 1,
                0.1);
  }
}

TEST(Evaluator, ReusingComponentsChangesNoBit) {
  const separation::Stars stars = mock_stars(200, 3);
  Host host;
  Device cpu(cpu_candidate({}), {}, host);
  separation::Evaluator plain(cpu, mock_model(), stars, separation::Method::kFast);
  separation::Evaluator reusing(cpu, mock_model(), stars, separation::Method::kFast);
  reusing.reuses_components = true;
  Random random(7);
  Point values = kMockTruth;
  for (const size_t count : {1, 1, 3, 1, 2, 8, 8, 1, 1, 1, 20, 1}) {
    std::vector<separation::Parameters> units;
    while (units.size() < count) {
      units.push_back(separation::Parameters::from_values(values));
      values[static_cast<size_t>(random.between(0, 14))] *= 0.97;
    }
    const std::vector<separation::Result> expected = plain.evaluate(units);
    for (int repeat = 0; repeat < 2; ++repeat) {
      const std::vector<separation::Result> found = reusing.evaluate(units);
      for (size_t i = 0; i < count; ++i) {
        EXPECT_EQ(found[i].total, expected[i].total);
        EXPECT_EQ(found[i].likelihoods, expected[i].likelihoods);
      }
    }
  }
}

// The second summary is the first coordinate under a large offset, which the third gives away.
TEST(Estimator, CancelsSharedNoiseAndKnowsItsErrors) {
  Random random(3);
  const auto observe = [&](const Point& place) {
    const double offset = normal_draw(random);
    return Point{square(place[1] + 1) + 0.03 * normal_draw(random),
                 place[0] + offset + 0.05 * normal_draw(random), offset, normal_draw(random),
                 random.open() < 0.2 ? NAN : normal_draw(random)};
  };
  Rows places;
  Rows summaries;
  for (int i = 0; i < 200; ++i)
    summaries.push_back(
        observe(places.emplace_back(Point{random.open(), random.open(), random.open()})));
  const Estimator estimator({summaries, places}, observe({0.5, 0.5, 0.5}), 2);
  Rows errors;
  for (const Point& place : places)
    errors.push_back(difference(estimator.place_of(observe(place)), place));
  const Rows found = second_moments(errors);
  EXPECT_LT(std::sqrt(found[0][0]), 0.08);
  EXPECT_LT(std::sqrt(found[1][1]), 0.02);
  EXPECT_NEAR(std::sqrt(found[2][2]), std::sqrt(1.0 / 12), 0.04);
  for (size_t k = 0; k < 3; ++k)
    EXPECT_NEAR(std::sqrt(estimator.covariance()[k][k] / found[k][k]), 1, 0.3);
}

// The first summary alone tells the first coordinate, to 0.05 once the shared offset is taken out.
// The third levels off above 0.5, and one run in fifty is wild.
Point observe_with_plateau(const Point& place, Random& random, double noise = 1) {
  const double wild = random.open() < 0.02 ? 10 : 1;
  const auto scatter = [&](double size) { return noise * wild * size * normal_draw(random); };
  const double offset = scatter(0.2);
  return {place[0] + offset + scatter(0.05), offset,
          std::tanh(8 * (place[1] - 0.4)) + scatter(0.02), scatter(1)};
}

TEST(Emulator, IsNotDrawnToTheMiddleOfItsSamplesAndKnowsItsErrors) {
  Random random(3);
  Samples samples;
  const Region region = Region::round({0.5, 0.6}, 0.12);
  while (samples.size() < 1500) {
    samples.places.push_back(region.draw(random));
    samples.summaries.push_back(observe_with_plateau(samples.places.back(), random));
  }
  const Emulator emulator(samples, Emulator::Detail::kRough, 2);
  const Point clean = observe_with_plateau({0.7, 0.55}, random, 0);
  // A regression on the summaries would give 0.67.
  EXPECT_THAT(emulator.place_of(clean, random),
              ElementsAre(DoubleNear(0.7, 0.015), DoubleNear(0.55, 0.01)));
  // Summaries without noise make Student's distribution a little narrower than the noise.
  const Rows spread = covariance_of(emulator.draw(clean, 400, 1, random));
  EXPECT_NEAR(std::sqrt(spread[0][0]), 0.05, 0.012);
  const double slope = 8 / square(std::cosh(8 * 0.15));
  EXPECT_NEAR(std::sqrt(spread[1][1]), 0.02 / slope, 0.003);
}

// The summary rises steeply below 0.15, where one sample in ten lies.
TEST(Emulator, TheFineOneFollowsASteepRiseAmongFewSamples) {
  const auto rise = [](double x) { return std::tanh(25 * (x - 0.1)) + 3 * x; };
  Random random(3);
  Samples samples;
  while (samples.size() < 1000) {
    const double x = samples.size() % 5 < 3 ? random.open() : random.between(0.5, 1);
    samples.places.push_back({x});
    samples.summaries.push_back({rise(x) + 0.1 * normal_draw(random)});
  }
  const auto worst_miss = [&](Emulator::Detail detail) {
    const Emulator emulator(samples, detail, 1);
    double worst = 0;
    for (const double x : {0.07, 0.1, 0.13})
      worst = std::max(worst, std::fabs(emulator.place_of({rise(x)}, random)[0] - x));
    return worst;
  };
  EXPECT_LT(worst_miss(Emulator::Detail::kFine), 0.01);
  EXPECT_GT(worst_miss(Emulator::Detail::kRough), 0.01);
}

TEST(Emulator, SpreadsOverTheSamplesIfTheyTellNothing) {
  Random random(3);
  Samples samples;
  while (samples.size() < 100) {
    samples.places.push_back({random.open()});
    samples.summaries.push_back({1, NAN});
  }
  const Rows draws = Emulator(samples, Emulator::Detail::kFine, 1).draw({1, NAN}, 400, 1, random);
  EXPECT_NEAR(covariance_of(draws)[0][0], 1.0 / 12, 0.015);
}

TEST(Polish, FindsTheBottomOfANoisyValleyFarFromItsStart) {
  const Scratch scratch;
  Journal journal(scratch / "state", "", false);
  Host host;
  Random random(4);
  const Space space = {{"x", -1, 1}, {"y", -1, 1}, {"z", 0, 1}};
  const Objective valley = [&](std::span<const Trial> trials, const Deliver& deliver) {
    for (size_t i = 0; i < trials.size(); ++i) {
      const Point& p = trials[i].parameters;
      deliver(i, {-1e3 * square(p[0] - p[1]) - 100 * square(p[0] - 0.5) - 30 * p[2] +
                  0.05 * normal_draw(random)});
    }
  };
  Ledger ledger(space, valley, journal, SIZE_MAX, host);
  polish_stream(Cube(space), {{0.5, 0.5, 0.2}, {{1e-3, 0, 0}, {0, 1e-3, 0}, {0, 0, 1e-3}}, {}, {}},
                ledger, random);
  EXPECT_THAT(ledger.best()->trial.parameters,
              ElementsAre(DoubleNear(0.5, 0.04), DoubleNear(0.5, 0.04), DoubleNear(0, 0.01)));
}

nbody::Bodies plummer(size_t count, double mass, bool dark, nbody::Phase centre) {
  Random random(dark ? 5 : 6);
  nbody::Bodies bodies;
  for (size_t i = 0; i < count; ++i) {
    const double radius = 0.3 / std::sqrt(std::pow(random.open(), -2.0 / 3) - 1);
    bodies.push_back({centre.position + random.point_on_sphere(radius),
                      centre.velocity + random.point_on_sphere(5), mass / count, 0, dark});
  }
  return bodies;
}

TEST(Dwarf, HasPlummersInnerMassAndARemnantWhereItsStarsAreDensest) {
  nbody::Bodies first = plummer(10'000, 10, false, {{30, 0, 0}});
  for (const nbody::Body& body : plummer(10'000, 30, true, {{30, 0, 0}})) first.push_back(body);
  // Above the Sun is the Galactic pole. A tail pulls the centre of mass away.
  nbody::Bodies last = plummer(600, 1, false, {{-8, 0, 20}});
  for (int i = 0; i < 400; ++i) last.push_back({{-8, 0.1 * i, 20}, {}, 1.0 / 600});
  const double unit = 222288.47;
  EXPECT_THAT(
      measure_dwarf({}, first, last),
      ElementsAre(DoubleNear(10 * unit, 1), DoubleNear(30 * unit, 1), DoubleNear(40 * unit, 1),
                  DoubleNear(40 * unit / std::sqrt(8), 0.6 * unit), DoubleNear(192.86, 0.3),
                  DoubleNear(27.13, 0.3)));
}

TEST(Coarse, BodiesKeepEachKindsMassAndMotion) {
  nbody::Bodies all = plummer(6001, 10, false, {});
  for (const nbody::Body& body : plummer(9000, 30, true, {})) all.push_back(body);
  nbody::Bodies few = all;
  coarsen_before_running(few, nbody::Coarseness::kLongSteps);
  EXPECT_EQ(few.size(), all.size());
  coarsen_before_running(few, nbody::Coarseness::kFewBodies);
  EXPECT_EQ(few.size(), 2001 + 3000);
  EXPECT_NEAR(few.front().mass * 2001, 10, 1e-9);
  EXPECT_NEAR(few.back().mass * 3000, 30, 1e-9);
  EXPECT_NEAR(length(centre_of_mass(few).velocity - centre_of_mass(all).velocity), 0, 1e-12);
}

}  // namespace
}  // namespace starwake::fit
