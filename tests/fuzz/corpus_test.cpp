// corpus/TARGET holds good files, which seed the fuzzer, and as refused-* what it has found.
#include <fstream>

#include "common/random.hpp"
#include "tests/fuzz/targets.hpp"
#include "tests/support/files.hpp"

namespace starwake::fuzz {
namespace {

void for_each_file(const std::function<void(const Target&, const Path&, std::string)>& visit) {
  for (const Target& target : targets()) {
    for (const auto& entry :
         std::filesystem::directory_iterator(kSourceFolder / "tests/fuzz/corpus" / target.name)) {
      std::ifstream file(entry.path(), std::ios::binary);
      visit(target, entry.path(), {std::istreambuf_iterator<char>(file), {}});
    }
  }
}

TEST(Corpus, GoodFilesAreAcceptedAndBadOnesRefused) {
  for_each_file([](const Target& target, const Path& path, const std::string& bytes) {
    EXPECT_EQ(accepts(target, bytes), !path.filename().string().starts_with("refused-")) << path;
  });
}

TEST(Corpus, DamageEndsInAResultOrAnError) {
  constexpr std::string_view kPieces[] = {"",  "-",  "1e308", "\n", ",", "\"",   "99999999999",
                                          ";", "\r", "0",     "#",  "=", "\xFF", "nan"};
  for_each_file([&](const Target& target, const Path& path, const std::string& bytes) {
    Random random(1);
    for (int draw = 0; draw < 100; ++draw) {
      std::string damaged = bytes;
      const size_t at = random.below(bytes.size());
      const size_t length = draw % 10 == 0 ? bytes.size() : random.below(4);
      damaged.replace(at, length, kPieces[random.below(std::size(kPieces))]);
      EXPECT_NO_THROW(accepts(target, damaged)) << path << ", draw " << draw;
    }
  });
}

}  // namespace
}  // namespace starwake::fuzz
