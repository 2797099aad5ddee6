#include "common/io/number_text.hpp"
#include "common/io/table.hpp"
#include "common/random.hpp"
#include "tests/support/files.hpp"

namespace starwake {
namespace {

using testing::ElementsAre;

std::vector<double> numbers_in(std::string_view text) {
  TableReader table("t", text);
  std::vector<double> numbers;
  while (table.next_line()) {
    for (size_t i = 0; i < table.fields().size(); ++i) numbers.push_back(table.number(i, "x"));
  }
  return numbers;
}

TEST(NumberText, IsThatOfPrintf) {
  Random random(1);
  std::vector<double> values = {0,     -0.0,   0.25, 0.75,   9.96,     0.9999999999999999,
                                5e-16, 5e-324, 1e18, -1e300, INFINITY, NAN};
  while (values.size() < 20'000) {
    values.push_back(std::ldexp(random.between(-1, 1), static_cast<int>(random.between(-80, 70))));
    // Many of these are ties.
    values.push_back(
        std::ldexp(std::round(random.between(0, 1e5)), -static_cast<int>(random.below(18))));
  }
  for (const double value : values) {
    for (const int decimals : {1, 6, 15}) {
      std::array<char, 400> expected{};
      std::snprintf(expected.data(), expected.size(), "%22.*f", decimals, value);
      std::string text;
      append_fixed(text, value, decimals, 22);
      ASSERT_EQ(text, expected.data());
    }
  }
}

TEST(OutputFile, NeverReplacesAnInput) {
  const Scratch scratch;
  const std::string stripe = example_text("separation/stripe.lua");
  scratch.write("in", stripe);
  scratch.write("stars.txt", "100 -60 20\n");
  for (const char* command :
       {"starwake-separation -a in --result ./in", "starwake-nbody -f s -h in -z in",
        "starwake-nbody -f in -o in", "starwake fit separation -a in --result in"}) {
    EXPECT_THAT(scratch.run(command).err, HasSubstr("in: the output would replace this input"))
        << command;
    EXPECT_EQ(scratch.read("in"), stripe);
  }
}

TEST(TableReader, ReadsFilesAsPeopleSaveThem) {
  for (const char* text : {"1 2.5\n-3 400\n", "1\t2.5\r\n\r\n-3\t4e2", " +1, 2.5,\r-3;4D2 # note\n",
                           "# a\n\"1\",\"2.5\"\n,,\n-3 400"}) {
    EXPECT_THAT(numbers_in(text), ElementsAre(1, 2.5, -3, 400)) << text;
  }
}

TEST(TableReader, NamesTheLineAndTheCause) {
  EXPECT_EQ(error_of([] { numbers_in("1\r\n\r\n2 1x"); }),
            "t:3: x must be a finite number, not \"1x\"");
  EXPECT_EQ(error_of([] { numbers_in("1,,3"); }), "t:1: field 2 is empty");
  for (const char* word : {"nan", "inf", "1e999", "0x10", "+-1", "1d", ""})
    EXPECT_FALSE(parse_number(word)) << word;
}

TEST(Files, GzipAndAByteOrderMarkAreTransparent) {
  const Scratch scratch;
  EXPECT_EQ(read_text(scratch.write("a", gzip("\xEF\xBB\xBFtext")), 100), "text");
  const std::string packed = gzip(std::string(1 << 20, 'x'));
  EXPECT_THAT(error_of([&] { read_file(scratch.write("b", packed), 1000); }),
              HasSubstr("larger than the limit"));
  EXPECT_THAT(error_of([&] {
                read_file(scratch.write("c", packed.substr(0, packed.size() - 4)), 1 << 30);
              }),
              HasSubstr("cut short"));
  EXPECT_THAT(error_of([&] { read_file(scratch / "none", 1); }),
              HasSubstr("none: cannot be read: No such file"));
}

TEST(Files, AnAbandonedOutputLeavesTheOldFileAndNothingElse) {
  const Scratch scratch;
  OutputFile(scratch.write("a", "old")).write("new");
  EXPECT_EQ(scratch.read("a"), "old");
  EXPECT_THAT(scratch.names(), ElementsAre("a"));
  EXPECT_THAT(error_of([] { write_file("/dev/full", "x"); }), HasSubstr("No space left"));
}

TEST(Random, FollowsThePublishedSequence) {
  Random random(34086709);
  EXPECT_EQ(random.open(), 0.90597963810368376);
  EXPECT_EQ(random.open(), 0.19203619719096054);
  EXPECT_EQ(random.half_open(), 0.88331932805774871);
}

}  // namespace
}  // namespace starwake
