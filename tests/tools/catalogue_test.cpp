#include "common/math.hpp"
#include "nbody/score/histogram_file.hpp"
#include "tests/support/files.hpp"

namespace starwake::nbody {
namespace {

constexpr double kKilometresPerSecond = 1 / 0.977792221680789;

class Catalogue : public testing::Test {
 protected:
  // The example's grid: Lambda from -30 to 30 in 20 bins, and beta from -15 to 15.
  Catalogue() { scratch.write("s.lua", example_text("nbody/stream.lua")); }

  Finished run(const std::string& catalogue, const std::string& options) const {
    scratch.write("c.csv", catalogue);
    return scratch.run("starwake histogram -c c.csv -f s.lua --star-mass 2222.8847 -z d.hist " +
                       options);
  }
  Histogram histogram(const std::string& catalogue, const std::string& options = "") {
    const Finished finished = run(catalogue, options);
    EXPECT_EQ(finished.status, 0) << finished.err;
    return read_histogram(scratch / "d.hist", host);
  }
  static std::string times(int count, const std::string& rows) {
    std::string text;
    while (count-- > 0) text += rows;
    return text;
  }

  Scratch scratch;
  Host host;
};

TEST_F(Catalogue, ARunsStarsGiveThatRunsHistogram) {
  scratch.write("s.lua",
                replaced(scratch.read("s.lua"), "theta = 1,", "theta = 1, SimpleOutput = false,"));
  ASSERT_EQ(scratch.run("starwake-nbody -n 1 -f s.lua -z m.hist -o b.out 0.3 0.3 12 600").status,
            0);
  std::string catalogue = "l,b,distance,v_gsr,pmra,pmdec\n";
  std::istringstream lines(replaced(scratch.read("b.out"), ",", " "));
  for (std::string line; std::getline(lines, line);) {
    std::istringstream words(line);
    const std::vector<double> v(std::istream_iterator<double>(words), {});
    if (v.size() != 17 || v[0] != 0) continue;
    catalogue += fmt::format("{},{},{},{},{},{}\n", v[5], v[6], v[7], v[12] / kKilometresPerSecond,
                             v[13], v[14]);
  }
  const Histogram data = histogram(catalogue);
  const Histogram model = read_histogram(scratch / "m.hist", host);
  EXPECT_EQ(data.count, model.count);
  EXPECT_DOUBLE_EQ(data.body_mass, 0.01);
  int measured = 0;
  for (size_t k = 0; k < model.rows.size(); ++k) {
    EXPECT_EQ(data.rows[k].fraction.value, model.rows[k].fraction.value);
    for (int s = 0; s < kStatistics; ++s) {
      EXPECT_NEAR(data.rows[k].statistics[s].value, model.rows[k].statistics[s].value, 1e-9);
      EXPECT_NEAR(data.rows[k].statistics[s].error, model.rows[k].statistics[s].error, 1e-9);
      measured += model.rows[k].statistics[s].error > 0 ? 1 : 0;
    }
  }
  EXPECT_GE(measured, kStatistics);
  EXPECT_EQ(scratch.run("starwake-nbody -f s.lua -h d.hist --score-bodies b.out").status, 0);
}

// Astropy gave the Galactic places.
TEST_F(Catalogue, EquatorialPlacesAndHeliocentricVelocitiesAreConverted) {
  constexpr double kL = 235.5539519, kB = 54.6285658;
  const double sun = dot(direction(kL, kB), {10.3, 229.2, 6.9}) / kKilometresPerSecond;
  const Histogram equatorial = histogram(
      "alpha,DEC [deg],rv\n" + times(6, "160,10,99\n160,10.001,101\n"), "--column ra=alpha");
  const Histogram galactic =
      histogram("l,b,v_gsr\n" + times(6, fmt::format("{0},{1},{2}\n{3},{4},{5}\n", kL, kB, 99 + sun,
                                                     235.5525108, 54.6291172, 101 + sun)));
  const auto filled = [](const Histogram& h) {
    return std::ranges::max(h.rows, {}, [](const Row& row) { return row.fraction.value; });
  };
  EXPECT_EQ(filled(equatorial).lambda, filled(galactic).lambda);
  EXPECT_NEAR(filled(equatorial).statistics[kMeanBeta].value,
              filled(galactic).statistics[kMeanBeta].value, 2e-5);
  EXPECT_NEAR(filled(equatorial).statistics[kMeanVelocity].value,
              (100 + sun) * kKilometresPerSecond, 0.01);
  EXPECT_GT(filled(equatorial).statistics[kMeanBeta].error, 0);
}

TEST_F(Catalogue, MeasurementErrorsComeOutOfTheDispersionAndGapsAreLeftOut) {
  const Row row =
      histogram("lambda,beta,v_gsr,v_error\n" + times(6, "361,0,5,3\n1,0,-5,3\n1,0,,\n")).rows[10];
  EXPECT_EQ(row.fraction.value, 1);
  EXPECT_NEAR(row.statistics[kVelocityDispersion].value,
              kKilometresPerSecond * std::sqrt(1.111 * 25 * 12 / 11 - 9), 1e-12);
  EXPECT_LE(row.statistics[kMeanDistance].error, 0);
}

TEST_F(Catalogue, MaskedBinsDoNotCountAndABackgroundIsSubtracted) {
  const std::string on = "lambda,beta\n" + times(20, "1,0\n") + times(9, "4,0\n") + "7,0\n";
  const std::string off = times(8, "1,20\n7,-20\n");
  const Histogram masked = histogram(on, "--mask 3:6 --mask -400:-389");
  EXPECT_EQ(masked.count, 21);
  EXPECT_EQ(std::ranges::count(masked.masked, true), 2);
  EXPECT_TRUE(masked.masked[0] && masked.masked[11]);
  EXPECT_NEAR(masked.rows[10].fraction.error, std::sqrt(20) / 21, 1e-14);

  scratch.write("off.csv", "lambda,beta\n" + off);
  const double band = std::sin(radians(15)) / (std::sin(radians(45)) - std::sin(radians(15)));
  for (const auto& [data, scale] :
       {std::pair(histogram(on, "--background off.csv --background-scale 0.5"), 0.5),
        std::pair(histogram(on + off, "--background-beta 15:45 --background-beta -45:-15"),
                  band)}) {
    EXPECT_EQ(data.count, std::round(29 - 8 * scale));
    EXPECT_NEAR(data.rows[10].fraction.value * data.count, 20 - 8 * scale, 1e-12);
    EXPECT_NEAR(data.rows[10].fraction.error * data.count, std::sqrt(20 + 8 * scale * scale),
                1e-12);
    EXPECT_EQ(data.rows[12].fraction.value, 0);
    EXPECT_LE(data.rows[10].statistics[kMeanBeta].error, 0);
  }
}

TEST_F(Catalogue, BadInputIsRefusedWithItsCause) {
  const char* good = "lambda,beta\n1,0\n";
  const std::array<const char*, 3> cases[] = {
      {"x,y\n1,0\n", "", "c.csv: no heading names the stars' places"},
      {"l,b\n1,0\n1,91\n", "", "c.csv:3: b must be from -90 to 90 deg"},
      {"l,b,v_gsr\n1,0,-9999\n", "",
       "c.csv:2: v_gsr must be from -990 to 990 km/s, not -9999; leave the cell empty"},
      {good, "--column distance=d", "c.csv:1: there is no column \"d\""},
      {good, "--column speed=d", "\"speed\" is not a quantity"},
      {good, "--mask 0:3", "no star is left"},
      {good, "--mask 3:0", "does not ascend"},
      {good, "--background-beta 10:20", "overlaps the grid"},
      {good, "--background c.csv", "go together"},
      {good, "1 0.3 --mask 0:3", "put the script's arguments last"},
      {good, "-z ./c.csv", "would replace this input"}};
  for (const auto& [catalogue, options, message] : cases) {
    const Finished finished = run(catalogue, options);
    EXPECT_EQ(finished.status, 1) << message;
    EXPECT_THAT(finished.err, HasSubstr(message));
    EXPECT_THAT(scratch.names(), testing::ElementsAre("c.csv", "s.lua"));
  }
}

}  // namespace
}  // namespace starwake::nbody
