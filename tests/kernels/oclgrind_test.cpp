// Oclgrind interprets the kernels, and reports every data race and bad access on stderr.
#include "tests/support/files.hpp"

namespace starwake {
namespace {

// Its interpreter lacks an instruction that the optimiser emits.
void expect_clean_and_equal(const Scratch& scratch, const std::string& command,
                            const std::string& rest = "") {
  const Finished native = scratch.run(command + " --backend cpu " + rest);
  const Finished checked = scratch.run(
      "XDG_CACHE_HOME=/dev/null oclgrind --data-races --check-api --build-options "
      "-cl-opt-disable " +
      command + " --backend opencl " + rest);
  EXPECT_EQ(checked.status, 0);
  EXPECT_NE(tags_of(native), "");
  EXPECT_EQ(checked.err, native.err);
}

TEST(Oclgrind, FindsNoFaultInSeparation) {
  const Scratch scratch;
  std::string model = example_text("separation/stripe.lua");
  scratch.write("p.lua", replaced(replaced(replaced(model, "700", "3"), "800", "19"), "320", "2") +
                             "convolve = 6");
  scratch.write("s.txt", "3\n60 -50 10\n120 -60 25\n170 -50 30\n");
  for (const char* options : {"--memberships m.csv", "-y --method direct"}) {
    expect_clean_and_equal(scratch, "starwake-separation -a p.lua -s s.txt -f", options);
  }
}

TEST(Oclgrind, FindsNoFaultInNbody) {
  const Scratch scratch;
  const std::string script =
      replaced(example_text("nbody/stream.lua"), "lambdaBins = 20", "lambdaBins = 2");
  scratch.write("data.hist",
                "n = 9\nmassPerParticle = 1\nL = {1, 2, 3}\nLErr = {4, 5, 6}\n"
                "1 -15 0 0.5 0.1 1 1 1 1 1 1 1 1 1 1\n1 15 0 0.5 0.1 1 1 1 1 1 1 1 1 1 1\n");
  const std::string command = "starwake-nbody -f s.lua -h data.hist";
  const std::string with_three =
      replaced(replaced(replaced(script, "1.93", "1.96"), "\"PM\"", "\"PM\", \"Momentum\""),
               "calculateEps2(count, radius, halo.radius, mass, halo.mass, 0)",
               "{ 1e-4, 1e-3, 1e-2 }, useMomentum = true");
  const std::string other_fields =
      replaced(replaced(script, "miyamotoNagai", "doubleExponential"), "\"TreeCode\"",
               "\"Exact\", useBestLike = true, BestLikeStart = 0");
  for (const auto& [text, arguments] :
       {std::pair(script, "0.0005 0.3 12 290"),
        {with_three, "0.0005 0.3 12 260"},
        {replaced(script, "theta = 1,", "theta = 0.4,"), "0.0005 0.3 12 257"},
        {other_fields, "0.0035 0.3 12 40"}}) {
    scratch.write("s.lua", text);
    expect_clean_and_equal(scratch, command, arguments);
  }
}

}  // namespace
}  // namespace starwake
