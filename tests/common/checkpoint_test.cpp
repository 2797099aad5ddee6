#include "common/checkpoint.hpp"

#include <unistd.h>

#include <fstream>
#include <nlohmann/json.hpp>

#include "tests/support/files.hpp"

namespace starwake {
namespace {

class CheckpointFile : public testing::Test {
 protected:
  Checkpoint of(const std::string& digest) { return {scratch / "saved", "app", digest, host}; }

  // What a new run of the job would resume; -1 for nothing.
  int resumed(const std::string& digest = "job") {
    int step = -1;
    of(digest).open([&](const nlohmann::json& state) { step = state; });
    return step;
  }

  void save(int step, const std::string& digest = "job") { of(digest).save(step); }

  Scratch scratch;
  NoteTaker host;
};

TEST_F(CheckpointFile, NoTruncationAndNoFlippedBitIsResumedOrDestroyed) {
  save(7);
  ASSERT_EQ(resumed(), 7);
  const std::string good = scratch.read("saved");
  std::vector<std::string> bad_files = {good + "\n"};
  for (size_t i = 0; i < good.size(); ++i) {
    bad_files.push_back(good.substr(0, i));
    for (int bit = 0; bit < 8; ++bit) bad_files.emplace_back(good)[i] ^= 1 << bit;
  }
  for (const std::string& bad : bad_files) {
    std::ofstream(scratch / "saved") << bad;
    host.notes.clear();
    ASSERT_EQ(resumed(), -1);
    ASSERT_THAT(host.notes, HasSubstr("is not resumed, and is left as it is: it is damaged"));
  }
  save(8);
  EXPECT_EQ(resumed(), 8);
  EXPECT_EQ(scratch.read("saved"), bad_files.back());
}

TEST_F(CheckpointFile, JobsThatShareANameKeepTheirOwnFiles) {
  save(1, "first");
  save(2, "second");
  EXPECT_THAT(host.notes, HasSubstr("it belongs to other inputs"));
  Checkpoint first = of("first");
  first.open([](const nlohmann::json& state) { EXPECT_EQ(state, 1); });
  first.remove();
  EXPECT_EQ(resumed("first"), -1);
  EXPECT_EQ(resumed("second"), 2);
}

TEST_F(CheckpointFile, AFailedRenameIsNotedOnceAndSavingGoesOnLater) {
  Checkpoint checkpoint = of("job");
  checkpoint.save(1);
  std::filesystem::rename(scratch / "saved", scratch / "aside");
  std::filesystem::create_directories(scratch / "saved/in-the-way");
  checkpoint.save(2);
  checkpoint.save(3);
  EXPECT_THAT(host.notes, testing::MatchesRegex("[^\n]*going on without a new checkpoint\n"));
  std::filesystem::remove_all(scratch / "saved");
  checkpoint.save(4);
  EXPECT_EQ(resumed(), 4);
  EXPECT_THAT(scratch.names(), testing::ElementsAre("aside", "saved"));
}

TEST_F(CheckpointFile, OnlyADeadWritersPartIsRemoved) {
  const std::string living = fmt::format("saved.{}-0.part", getpid());
  for (const char* name : {"saved.2000000000-3.part", "saved.notes.part", living.c_str()})
    scratch.write(name, "");
  resumed();
  EXPECT_THAT(scratch.names(), testing::ElementsAre(living, "saved.notes.part"));
}

}  // namespace
}  // namespace starwake
