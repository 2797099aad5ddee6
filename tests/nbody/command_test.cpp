#include <nlohmann/json.hpp>

#include "nbody/bodies_file.hpp"
#include "tests/support/files.hpp"

namespace starwake::nbody {
namespace {

class NbodyCommand : public testing::Test {
 protected:
  NbodyCommand() {
    scratch.write("s.lua", script);
    scratch.write("data.hist", example_text("nbody/data.hist"));
  }
  // A short run of 400 bodies.
  Finished run(const std::string& options) const {
    return scratch.run("starwake-nbody -f s.lua -e 1 " + options + " 0.02 0.3 12 400");
  }
  Finished run_edited(const std::string& from, const std::string& to,
                      const std::string& options = "-h data.hist") const {
    scratch.write("s.lua", replaced(script, from, to));
    return run(options);
  }

  Scratch scratch;
  const std::string script = example_text("nbody/stream.lua");
};

TEST_F(NbodyCommand, ItsOwnFilesCanBeScoredAndFedBack) {
  const Finished first = run("-h data.hist -z model.hist -o bodies.out --result r.json");
  ASSERT_EQ(first.status, 0) << first.err;
  EXPECT_THAT(scratch.read("model.hist"),
              HasSubstr("# Arguments = 0.02 0.3 12 400\n# Seed = 1, reseed = 0\n"));
  const double likelihood = nlohmann::json::parse(scratch.read("r.json"))["likelihood"];
  EXPECT_THAT(first.err, HasSubstr(fmt::format("<search_likelihood>{:.15f}<", likelihood)));

  for (const std::string& command :
       {std::string("starwake-nbody -f s.lua -h data.hist --score-bodies bodies.out"),
        std::string("starwake-nbody -h data.hist -s model.hist -S -Q -D")}) {
    ASSERT_EQ(scratch.run(command + " --result again.json").status, 0);
    EXPECT_NEAR(nlohmann::json::parse(scratch.read("again.json"))["likelihood"], likelihood, 1e-7);
  }
  const Bodies simple = read_bodies(scratch / "bodies.out");
  for (const char* layout : {"-b", "-x"}) {
    ASSERT_EQ(run(std::string(layout) + " -o other.out").status, 0);
    const Bodies other = read_bodies(scratch / "other.out");
    for (const size_t i : {0, 399}) {
      EXPECT_TRUE(other[i].velocity == simple[i].velocity && other[i].mass == simple[i].mass &&
                  other[i].dark == (i > 0));
    }
  }
  EXPECT_EQ(
      run_edited("return predefinedModels",
                 "return generatemanualbodies{ body_file = 'bodies.out' } or predefinedModels")
          .status,
      0);
}

TEST_F(NbodyCommand, TheServersArgumentsAndReseedingWork) {
  const std::string plain = tags_of(run("-h data.hist"));
  EXPECT_EQ(tags_of(scratch.run("starwake-nbody -f s.lua -h data.hist --seed -1 -np 5 -p 0.02 0.3 "
                                "12 400 -7 --nthreads 1")),
            plain);
  const std::string reseeded = tags_of(run("-h data.hist --reseed 4"));
  EXPECT_NE(reseeded, plain);
  EXPECT_EQ(tags_of(run_edited("DSFMT.create(1)", "DSFMT.create(5)")), reseeded);
}

TEST_F(NbodyCommand, BadScriptsAreRefusedWithTheirLineAndCause) {
  const std::tuple<const char*, const char*, int, const char*> cases[] = {
      {"theta = 1,", "theta = 2,", 13, "s.lua:20: theta must be from 0 to 1"},
      {"theta = 1,", "thetta = 1,", 13, "unknown key \"thetta\""},
      {"\"TreeCode\"", "\"Other\"", 13, "criterion must be one of"},
      {"useVlos = true", "useVlos = 1", 13, "useVlos must be true or false"},
      {"timeEvolve = time", "timeEvolve = 1e9", 13, "the limit is 100000000"},
      {"theta = 1,", "theta = 1, LMC = true,", 13, "needs a call of reverseOrbit_LMC"},
      {"\"1.93\"", "\"1.97\"", 13, "this script is for N-body 1.97"},
      {"\"1.93\"", "\"1.96\"", 13,
       "calculateEps2 with 6 arguments is of 1.93, but nbodyMinVersion is of 1.96"},
      {"theta = 1,", "theta = 1, eps2_size = 2,", 13, "this script is for N-body 1.97"},
      {"nbody = count", "nbody = 1e9", 13, "nbody must be from 0 to 20000000"},
      {"nbody = count", "nbody = 0", 13, "makeBodies returned no bodies"},
      {"function makeBodies", "function other", 13, "the function makeBodies is missing"},
      {"scaleLength = 6.5", "scaleLength = -1", 13, "disk: scaleLength must be positive"},
      {"lambdaBins = 20", "lambdaBins = 0", 15, "lambdaBins must be from 1"},
      {"lambdaStart = -30", "lambdaStart = -40", 15, "the grids must be the same"},
      {"return predefinedModels", "return { Body.create(1, position, velocity) }, predefinedModels",
       1, "visible bodies of one mass"},
      {"function makeHistogram",
       "function makePotential() return function() return 1 end end\n"
       "function makeBodies() return { Body.create(1, Vector.create(), Vector.create()) } "
       "end\nfunction makeHistogram",
       14, "three results must be a number"}};
  for (const auto& [from, to, status, message] : cases) {
    const Finished finished = run_edited(from, to);
    EXPECT_EQ(finished.status, status) << to;
    EXPECT_THAT(finished.err, HasSubstr(message));
    EXPECT_THAT(run("-v -h data.hist").err, HasSubstr("File failed"));
  }
}

TEST_F(NbodyCommand, ExitStatusesTellTheFaultsApart) {
  EXPECT_EQ(run("-v").status, 0);
  EXPECT_EQ(run("").status, 12);
  EXPECT_EQ(run("-t -f missing.lua").status, 13);
  EXPECT_EQ(run("-h missing.hist").status, 15);
  EXPECT_EQ(run("-o no/such/folder").status, 1);
  EXPECT_EQ(run("-z /dev/full").status, 1);
  EXPECT_THAT(run("-t").out, testing::MatchesRegex("<run_time> [0-9.]+ </run_time>\n"));
}

TEST_F(NbodyCommand, ScriptObjectsAreValuesWithFields) {
  const Finished finished = run_edited("  -- Where the dwarf", R"(
    local halo = Halo.triaxial{ vhalo = 1, scaleLength = 1, flattenX = 0.5, flattenY = 1, flattenZ = 1, triaxAngle = 0 }
    local disk, dwarf = galaxy.disk, Dwarf.nfw{ mass = 48, scaleLength = 1 }
    disk.mass, ctx.useVlos = 1, false
    local some = generatemixeddwarf{ nbody = 3, nbody_baryon = 9, comp1 = dwarf, comp2 = dwarf, prng = DSFMT.create(1),
                                     position = Vector.create(), velocity = Vector.create() }
    print(galaxy.disk.mass, disk.type, halo.c1, ctx.useVlos, ctx.useDist, ctx.criterion, dwarf.mass, #some, some[3].ignore,
          (pcall(function() return disk.other end)), galaxy:acceleration(Vector.create(8, 0, 0)).x < 0)
    -- )");
  EXPECT_THAT(
      finished.err,
      HasSubstr("446000\tmiyamoto-nagai\t4\tfalse\ttrue\tTreeCode\t48\t3\tfalse\tfalse\ttrue\n"));
}

TEST_F(NbodyCommand, TheBestStepOfTheWindowIsReportedWithItsOwnFiles) {
  const std::string settings =
      "theta = 1, MultiOutput = true, OutputFreq = 1, useBestLike = true, BestLikeStart = 0.2,";
  ASSERT_EQ(run_edited("theta = 1,", settings, "-z all.hist").status, 0);
  ASSERT_EQ(scratch.run("starwake-nbody -f s.lua -z seen.hist --score-bodies 19").status, 0);
  ASSERT_EQ(run("-h seen.hist -o best.out --result r.json").status, 0);
  const auto result = nlohmann::json::parse(scratch.read("r.json"));
  EXPECT_EQ(result["steps"], 21);
  EXPECT_EQ(result["reported_step"], 19);
  EXPECT_EQ(scratch.read("best.out"), scratch.read("19"));
}

TEST_F(NbodyCommand, ManualBodiesAreChecked) {
  const auto read = [&](const char* text) { return read_bodies(scratch.write("b", text)); };
  const auto fault = [&](const char* text) { return error_of([&] { read(text); }); };
  EXPECT_TRUE(read("type,id,x,y,z,vx,vy,vz,m\r\n-1,7,1,2,3,4,5,6,0").at(0).dark);
  EXPECT_THAT(fault("1 1 0 0 0 0 0 0 1\n1 2 0 0"), HasSubstr("b:2: a body needs nine numbers"));
  EXPECT_THAT(fault("0 1 0 0 0 0 0 0 1"),
              HasSubstr("b:1: the type must be 1 (visible) or -1 (dark)"));
  EXPECT_THAT(fault("1 1 0 0 0 0 0 0 -1"), HasSubstr("b:1: the mass must not be negative"));
}

// Everything from the script to the score, whichever code the C library picks for this processor.
TEST_F(NbodyCommand, GivesTheSameBitsWithEveryCLibraryPath) {
  scratch.write("s.lua", replaced(script, "3 * radius", "radius^0.3"));
  for (const char* way :
       {"starwake-nbody", "starwake-nbody --backend opencl",
        "GLIBC_TUNABLES=glibc.cpu.hwcaps=-FMA,-AVX2,-FMA4,-AVX512F starwake-nbody"}) {
    const Finished finished =
        scratch.run(std::string(way) + " -f s.lua -h data.hist -b -o bodies.out 2 0.3 12 300");
    EXPECT_EQ(Digest().add(tags_of(finished)).add(scratch.read("bodies.out")).hex(),
              "b3bb1b65a2030a1f1e5386c21c607d41")
        << way;
  }
}

}  // namespace
}  // namespace starwake::nbody
