#include <nlohmann/json.hpp>

#include "separation/input.hpp"
#include "tests/support/files.hpp"

namespace starwake::separation {
namespace {

const std::string kUnit = " 0.997 0.6 -1.6 390 27 1.4 3 3 -2.2 345 14 2.2 0.8 1.2 ";

class SeparationCommand : public testing::Test {
 protected:
  SeparationCommand() {
    scratch.write("p.lua", lua);
    scratch.write("p.txt", legacy);
    scratch.write("s.txt", stars);
  }
  Finished run(const std::string& arguments) const {
    return scratch.run("starwake-separation -f -a p.lua -s s.txt " + arguments);
  }

  Scratch scratch;
  const std::string lua = example_text("separation/stripe.lua");
  const std::string legacy = example_text("separation/stripe.txt");
  const std::string stars = example_text("separation/stars.txt.gz");
};

TEST_F(SeparationCommand, BothFormatsAndFitValuesGiveTheSameResult) {
  const Finished plain = run("-np 14 -p" + kUnit);
  ASSERT_EQ(plain.status, 0) << plain.err;
  EXPECT_THAT(plain.err, HasSubstr("<number_params_per_WU> 14 </"));
  EXPECT_THAT(plain.err,
              testing::ContainsRegex("<search_likelihood> -2\\.[0-9]{15} </search_likelihood>\n$"));
  EXPECT_EQ(run("-a p.txt").err, plain.err);
  EXPECT_EQ(run(kUnit + "--device 0").err, plain.err);
  scratch.write("c.csv", kUnit);
  EXPECT_EQ(run("--candidates c.csv").err, plain.err);
  scratch.write("p.txt", "\xEF\xBB\xBF" + replaced(legacy, "\n", "\r\n\r\n"));
  for (const std::string& text : {gzip(stars), "l,b,r\n" + replaced(stars.substr(5), " ", ","),
                                  replaced(stars, "\n", "\t")}) {
    scratch.write("s.txt", text);
    EXPECT_EQ(run("-a p.txt").err, plain.err);
  }
  EXPECT_THAT(scratch.names(), testing::ElementsAre("c.csv", "p.lua", "p.txt", "s.txt"));
}

TEST_F(SeparationCommand, BadFitValuesAreRefused) {
  const std::pair<std::string, const char*> cases[] = {
      {"-np 2 -p 1 0.5", "2 fit parameters were given, but a work unit of 2 streams has 14"},
      {"-np 15 -p" + kUnit, "-np announces 15 values, but 14 follow"},
      {"-np 13 -p" + kUnit, "follows the values"},
      {replaced(kUnit, "390", "abc"), "fit parameter 4 must be a finite number"},
      {replaced(kUnit, "390", "1e999"), "fit parameter 4 must be a finite number"},
      {replaced(kUnit, "0.6", "0"), "q must not be 0"},
      {replaced(kUnit, "0.997", "1.5"), "from 0 to 1"},
      {"--unknown", "--unknown: unknown option"},
      {"--result no/such/folder", "cannot be written"},
      {"-s missing", "missing: cannot be read"}};
  for (const auto& [arguments, message] : cases) {
    const Finished finished = run(arguments);
    EXPECT_EQ(finished.status, 1) << arguments;
    EXPECT_THAT(finished.err, HasSubstr(message));
    EXPECT_EQ(tags_of(finished), "");
  }
}

TEST_F(SeparationCommand, ABadWorkUnitEndsABundleAfterTheEarlierOnes) {
  const Finished finished = run(kUnit + replaced(kUnit, " 1.2 ", " 0 ") + kUnit);
  EXPECT_EQ(finished.status, 1);
  EXPECT_THAT(
      finished.err,
      HasSubstr(
          "</search_likelihood>\nstarwake-separation: error: work unit 2: sigma of stream 2"));
}

TEST_F(SeparationCommand, BadFilesAreRefusedWithTheirLine) {
  Host host;
  const auto in_legacy = [&](const char* from, const char* to) {
    return error_of(
        [&] { read_parameter_file(scratch.write("p", replaced(legacy, from, to)), {}, host); });
  };
  EXPECT_THAT(in_legacy("background_weight_step", "other"),
              HasSubstr("p:3: expected background_weight_step"));
  EXPECT_THAT(in_legacy(", 700", ", 701"), HasSubstr("the step count must be even"));
  EXPECT_THAT(in_legacy("convolve: 120", "convolve: 7"), HasSubstr("convolve must be even"));
  EXPECT_THAT(in_legacy("number_cuts: 0", "number_cuts: 1"),
              HasSubstr("ends where r_cut should be"));
  const auto in_lua = [&](const char* from, const char* to) {
    return error_of(
        [&] { read_parameter_file(scratch.write("p", replaced(lua, from, to)), {}, host); });
  };
  EXPECT_THAT(in_lua("r_steps = 700", "r_steps = 0"), HasSubstr("area[1]: r_steps must be from 1"));
  EXPECT_THAT(in_lua("epsilon = 0.997,", ""), HasSubstr("background: epsilon is missing"));
  EXPECT_THAT(in_lua("sigma = 3", "width = 3"), HasSubstr("streams[1]: unknown key \"width\""));
  EXPECT_THAT(in_lua("wedge = 82", "wedge = = 82"), HasSubstr("p:2:"));
  const auto in_stars = [&](const char* text) {
    return error_of([&] { read_stars(scratch.write("s", text), host); });
  };
  EXPECT_THAT(in_stars("3\n1 2 3\n4 5 6\n"),
              testing::EndsWith("/s:3: the file announces 3 stars but ends after 2"));
  EXPECT_THAT(in_stars("2\n1 2 3\n4 5\n6 7 8"), HasSubstr("s:3: a star needs three numbers"));
  EXPECT_THAT(in_stars("2\n1 2 3 4\n5 6 7 8"), HasSubstr("s:2: a star needs three numbers"));
  EXPECT_THAT(in_stars("1e12"), HasSubstr("s:1: the number of stars must be a whole number"));
}

TEST_F(SeparationCommand, WhatIsIgnoredIsNoted) {
  NoteTaker host;
  EXPECT_EQ(read_stars(scratch.write("s", "1\n1 2 3\n4 5 6"), host).size(), 1U);
  parse_legacy_parameters("p", replaced(legacy, "0.6, 12,", "0.6, 13,"), host);
  EXPECT_THAT(host.notes, HasSubstr("s:3: the file announces 1 stars"));
  EXPECT_THAT(host.notes, HasSubstr("p:7: a halo radius other than 12 has no effect"));
}

TEST_F(SeparationCommand, AFailedScoreNamesItsCause) {
  const auto cause = [&](const std::string& arguments) {
    const Finished finished = run(arguments);
    EXPECT_EQ(finished.status, 0);
    EXPECT_THAT(finished.err, HasSubstr("<search_likelihood> -999.000000000000000 <"));
    return finished.err;
  };
  EXPECT_THAT(cause(replaced(kUnit, " 1.2 ", " 1e-5 ")),
              HasSubstr("stream 2 has a sigma of at most"));
  EXPECT_THAT(cause(replaced(kUnit, " 27 ", " 9000 ")),
              HasSubstr("stream 1 lies outside the volume"));
  for (const auto& [text, message] : {std::pair("0", "no stars"),
                                      {"1 60 -50 0", "star 1 is at distance 0"},
                                      {"1 60 -50 90", "beyond 86.43 kpc"}}) {
    scratch.write("s.txt", text);
    EXPECT_THAT(cause(""), HasSubstr(message));
  }
}

TEST_F(SeparationCommand, WritesMembershipsLabelsAndResultsForManyStreams) {
  scratch.write("p.lua", lua + "for i = 3, 6 do streams[i] = streams[1] end");
  const Finished finished = run("-t -e 1 -o labels --memberships m.csv --result r.json");
  ASSERT_EQ(finished.status, 0) << finished.err;
  const auto unit = nlohmann::json::parse(scratch.read("r.json"))["work_units"][0];
  EXPECT_EQ(scratch.read("results.txt"), fmt::format("{:.15f}", unit["likelihood"].get<double>()));
  EXPECT_THAT(scratch.read("labels"), HasSubstr("\n6 "));

  Host host;
  const Stars given = read_stars(scratch / "s.txt", host);
  std::istringstream rows(replaced(scratch.read("m.csv"), ",", " "));
  rows.ignore(1000, '\n');
  for (size_t i = 0; i < given.size(); ++i) {
    std::array<double, 10> row{};
    for (double& value : row) {
      std::string word;
      rows >> word;
      value = std::strtod(word.c_str(), nullptr);
    }
    ASSERT_EQ(row[2], given.r[i]);
    ASSERT_NEAR(row[3] + row[5] + 5 * row[4], 1, 1e-14);
  }
}

}  // namespace
}  // namespace starwake::separation
