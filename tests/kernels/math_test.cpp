#include <gtest/gtest.h>
#include <mpfr.h>

#include "common/random.hpp"
#include "nbody/formulas.hpp"

namespace starwake {
namespace {

namespace formula = nbody::formula;
using Exact = std::function<void(mpfr_ptr result, mpfr_srcptr x)>;

// The worst error over seeded arguments, in units of the result's last place.
double worst_ulps(const std::function<double(double)>& function, const Exact& exact,
                  const std::function<double(Random&)>& draw) {
  MPFR_DECL_INIT(x, 200);
  MPFR_DECL_INIT(y, 200);
  Random random(1);
  double worst = 0;
  for (int i = 0; i < 20000; ++i) {
    const double argument = draw(random);
    mpfr_set_d(x, argument, MPFR_RNDN);
    exact(y, x);
    const double size = std::fabs(mpfr_get_d(y, MPFR_RNDN));
    mpfr_sub_d(y, y, function(argument), MPFR_RNDN);
    mpfr_div_d(y, y, std::nextafter(size, INFINITY) - size, MPFR_RNDN);
    const double error = std::fabs(mpfr_get_d(y, MPFR_RNDN));
    worst = std::isnan(error) ? INFINITY : std::max(worst, error);
  }
  return worst;
}

auto uniform_in(double low, double high) {
  return [=](Random& random) { return random.between(low, high); };
}
auto any_size(int least, int most) {
  return [=](Random& random) {
    return std::ldexp(random.from_one_to_two(), static_cast<int>(random.between(least, most)));
  };
}
template <auto kFunction>
void rounded(mpfr_ptr y, mpfr_srcptr x) {
  kFunction(y, x, MPFR_RNDN);
}

TEST(KernelMath, ExpIsWithinAnUlp) {
  const auto exp = [](double x) { return formula::portable_exp(x); };
  EXPECT_LT(worst_ulps(exp, rounded<mpfr_exp>, uniform_in(-745, 709.7)), 1.2);
  EXPECT_LT(worst_ulps(exp, rounded<mpfr_exp>, uniform_in(-1, 1)), 1.2);
  EXPECT_EQ(exp(0), 1);
  EXPECT_EQ(exp(-1e300), 0);
  EXPECT_EQ(exp(710), INFINITY);
  EXPECT_TRUE(std::isnan(exp(NAN)));
}

TEST(KernelMath, LogIsWithinAnUlp) {
  const auto log = [](double x) { return formula::portable_log(x); };
  EXPECT_LT(worst_ulps(log, rounded<mpfr_log>, any_size(-1070, 1023)), 1.2);
  EXPECT_LT(worst_ulps(log, rounded<mpfr_log>, uniform_in(0.5, 2)), 1.2);
  EXPECT_EQ(log(1), 0);
  EXPECT_EQ(log(0), -INFINITY);
  EXPECT_EQ(log(INFINITY), INFINITY);
  EXPECT_TRUE(std::isnan(log(-1)));
}

TEST(KernelMath, SummedPowersOfTwoMeetTheirStatedError) {
  const auto exp2 = [](double x) { return formula::add_exp2(0, x); };
  EXPECT_LT(worst_ulps(exp2, rounded<mpfr_exp2>, uniform_in(-1000, 1000)) * 0x1p-53, 2e-14);
  for (const double x : {-1022.6, -1023.0, -1e9, -double{INFINITY}}) EXPECT_EQ(exp2(x), 0);
}

TEST(KernelMath, QuickRootMeetsItsStatedError) {
  EXPECT_LT(worst_ulps([](double x) { return formula::quick_sqrt(x); }, rounded<mpfr_sqrt>,
                       any_size(-100, 100)) *
                0x1p-53,
            3e-14);
  EXPECT_EQ(formula::quick_sqrt(0), 0);
}

TEST(KernelMath, AnglesInDegreesAreWithinAFewUlps) {
  EXPECT_LT(worst_ulps([](double x) { return formula::sin_cos_degrees(x).sin; },
                       [](mpfr_ptr y, mpfr_srcptr x) { mpfr_sinu(y, x, 360, MPFR_RNDN); },
                       uniform_in(-1000, 1000)),
            2);
  EXPECT_LT(worst_ulps([](double x) { return formula::sin_cos_degrees(x).cos; },
                       [](mpfr_ptr y, mpfr_srcptr x) { mpfr_cosu(y, x, 360, MPFR_RNDN); },
                       uniform_in(-1000, 1000)),
            2);
  for (const double other : {0.7, -0.7}) {
    const auto exact = [=](mpfr_ptr y, mpfr_srcptr x) {
      mpfr_set_d(y, other, MPFR_RNDN);
      mpfr_atan2u(y, x, y, 360, MPFR_RNDN);
    };
    EXPECT_LT(worst_ulps([=](double y) { return formula::atan2_degrees(y, other); }, exact,
                         uniform_in(-3, 3)),
              3);
  }
  EXPECT_EQ(formula::atan2_degrees(0, 0), 0);
  EXPECT_EQ(formula::atan2_degrees(0, -1), 180);
}

}  // namespace
}  // namespace starwake
