// The readers of stars and bodies, on files as people save them.
#include "common/io/input_file.hpp"
#include "common/io/table.hpp"
#include "nbody/bodies_file.hpp"
#include "nbody/score/histogram_file.hpp"
#include "separation/input.hpp"
#include "tests/support/files.hpp"

namespace starwake {
namespace {

using testing::ElementsAre;

TEST(StarFiles, GiveTheCleanFilesStars) {
  const Scratch scratch;
  for (const char* text :
       {"2\n1.5 -2 3\n4 5 6.25\n",
        "\xEF\xBB\xBF"
        "2\r1,5;-2;3\r4;5;6,25",
        "1,5\t\xE2\x88\x92"
        "2\t3\n4\t5\t6,25\n",
        "\"1,5\",\"-2\",\"3\"\n4,5,\"6,25\"\n", "1.5,-2, 3\n4,5,6.25\n",
        "A title\nlong lat dist\n2\n1.5 -2 3 4 5 6.25\n", ",l,b,r\n0,1.5,-2,3\n1,4,5,6.25\n",
        "2\nb l r\n-2 1.5 3\n5 4 6.25\n",
        "Name;R;r;GLON [deg];b\n-;mag;kpc;deg;deg\n\"a;#1\";;3;1,5;-2\n;;;;\nb;9;6,25;4;5;\n"}) {
    Host host;
    for (const Path& path : {scratch.write("é 1", text), scratch.write("packed", gzip(text))}) {
      const separation::Stars stars = separation::read_stars(path, host);
      EXPECT_THAT(stars.l, ElementsAre(1.5, 4)) << text;
      EXPECT_THAT(stars.b, ElementsAre(-2, 5)) << text;
      EXPECT_THAT(stars.r, ElementsAre(3, 6.25)) << text;
    }
  }
}

TEST(StarFiles, WhatCouldBeMisreadIsRefused) {
  const std::pair<const char*, const char*> cases[] = {
      {"1 2 3\n#N/A 5 6\n", "s:2: l must be a finite number, not \"#N/A\""},
      {"1 10 20 30\n2 11 21 31\n", "s:2: the stars should end before this line"},
      {"1 2 3 4 5 6\n", "s:1: without the number of stars first"},
      {"ra,dec,r\n1,2,3\n", "s:1: the stars need Galactic coordinates"},
      {"b,l,far\n1,2,3\n", "s:1: no column is named r"},
      {"l,b,r,distance\n1,2,3,4\n", "s:1: both r and another column"},
      {"id,l,b,r\n1,2,3\n", "s:2: this row has 3 cells, but 4 columns are named"},
      {"id,l,b,r\n\"1,2,3,4\n", "s:2: a quotation mark is not closed"},
      {"3\nid,l,b,r\n1,2,3,4\n", "announces 3 stars but ends after 1"},
      {"1.5\t2.5\t1,234\n", "s:1: r is \"1,234\", but this line also has decimal points"}};
  for (const auto& test : cases) {
    Host host;
    EXPECT_THAT(error_of([&] { separation::read_stars(Scratch().write("s", test.first), host); }),
                HasSubstr(test.second));
  }
}

TEST(KeyedFiles, ACommaInAValueIsRefused) {
  Host host;
  const std::string legacy = example_text("separation/stripe.txt");
  for (const std::string& text :
       {replaced(legacy, "0.997", "0,997"), replaced(legacy, "22.5", "22,4")}) {
    EXPECT_THAT(error_of([&] { separation::parse_legacy_parameters("p", text, host); }),
                HasSubstr("has too many numbers"));
  }
  EXPECT_THAT(error_of([&] { nbody::read_histogram(Scratch().write("h", "n = 1,500"), host); }),
              HasSubstr("h:1: n has too many numbers"));
}

TEST(BodyFiles, ColumnsAreFoundByName) {
  const nbody::Body body =
      nbody::read_bodies(
          Scratch().write("b", "sep=,\nmass,note,v_z,v_y,v_x,z,y,x,id,type\n7,,6,5,4,3,2,1,8,-1\n"))
          .at(0);
  EXPECT_TRUE((body.position == Vector{1, 2, 3} && body.velocity == Vector{4, 5, 6}));
  EXPECT_TRUE(body.mass == 7 && body.id == 8 && body.dark);
}

// Each length of line puts the borders of the pieces elsewhere, one of them inside a CRLF.
TEST(LargeFiles, PiecesChangeNeitherValuesNorLineNumbers) {
  const Scratch scratch;
  for (const size_t indent : {0, 1, 2, 3, 4, 5, 6, 7, 8, 200'000}) {
    std::string text(indent, ' ');
    for (int line = 1; line <= 20'000; ++line) text += fmt::format("{:06}\r\n", line);
    InputFile file(scratch.write("t", indent % 3 == 2 ? gzip(text) : text), 1 << 20);
    TableReader table(file);
    int agreeing = 0;
    while (table.next_line()) agreeing += table.number(0, "x") == table.line_number() ? 1 : 0;
    EXPECT_EQ(agreeing, 20'000) << indent;
  }
}

TEST(LargeFiles, AnEndlessOrForeignOneIsRefusedAtItsStart) {
  const Scratch scratch;
  Host host;
  EXPECT_EQ(error_of([&] { separation::read_stars("/dev/zero", host); }),
            "/dev/zero:1: the line is longer than the limit of 16 MiB");
  std::filesystem::resize_file(scratch.write("s", "50000001\n"), size_t{3} << 30);
  EXPECT_THAT(error_of([&] { separation::read_stars(scratch / "s", host); }),
              HasSubstr("s:1: the number of stars must be a whole number from 0 to 50000000"));
  EXPECT_THAT(error_of([&] {
                nbody::read_bodies(scratch.write("b",
                                                 "\xFF\xFE"
                                                 "1"));
              }),
              HasSubstr("b: the file is in UTF-16"));
}

TEST(LargeFiles, AHistogramIsRefusedBeforeItsRest) {
  const Scratch scratch;
  Host host;
  const auto refusal = [&](const std::string& start) {
    std::filesystem::resize_file(scratch.write("h", start), 500 << 20);
    return error_of([&] { nbody::read_histogram(scratch / "h", host); });
  };
  EXPECT_THAT(refusal(""), HasSubstr("h:1: the line is longer"));
  EXPECT_THAT(refusal("lambdaBins = 1001\nbetaBins = 1000\n"), HasSubstr("h:2: lambdaBins times"));
  EXPECT_THAT(refusal("lambdaBins = 1\nbetaBins = 1\n1 0 0 1 1\n1 1 0 1 1\n"),
              HasSubstr("h:4: there are more than 1 rows"));
}

TEST(LargeFiles, AGzipFileIsRefusedByTheSizeThatItAnnounces) {
  const Scratch scratch;
  const Path path = scratch.write("z", gzip(std::string(2 << 20, 'x')));
  EXPECT_THAT(error_of([&] { InputFile(path, 1 << 20); }),
              HasSubstr("more than the limit of 1 MiB"));
  EXPECT_EQ(read_file(path, 2 << 20).size(), 2U << 20);
}

// Stored checkpoints know their data by this digest.
TEST(LargeFiles, AHistogramsDigestIsThatOfItsWholeText) {
  const Scratch scratch;
  Host host;
  std::string text = "n = 1\r\nmassPerParticle = 1\r\n";
  for (int row = 0; row < 20'000; ++row) text += fmt::format("1 {} 0 1 1\r\n", row / 100.0);
  text += "# no line end";
  Digest digest = Digest().add("before");
  nbody::read_histogram(scratch.write("h", "\xEF\xBB\xBF" + text), host, digest);
  EXPECT_EQ(digest.hex(), Digest().add("before").add(text).hex());
}

}  // namespace
}  // namespace starwake
