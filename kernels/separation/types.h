#ifndef STARWAKE_KERNELS_SEPARATION_TYPES_H
#define STARWAKE_KERNELS_SEPARATION_TYPES_H
#include "kernels/types.h"

BEGIN_SHARED_TYPES

// Every density is a function of the distance D = |shape (x - centre)|, and the disc of |z| too.
enum DensityKind {
  kTube,              // 2^(-D^2)
  kDisc,              // 2^(-D - vertical_rate |z|)
  kHernquist,         // 1 / (D (D + radius)^3)
  kGeneralHernquist,  // D^-inner (D + radius)^-outer
  kBrokenPowerLaw,    // (D / sun_distance)^-p; p is inner below the radius, and outer from there
};

typedef struct {
  Matrix shape;
  Vector sun;  // shape (Sun - centre)
  double radius, inner, outer, sun_distance, vertical_rate;
  u32 kind;
  u32 unused;
} Density;

// A node of the distances, as one load. For an angle the two are its cosine and sine.
typedef struct ALIGNED(16) {
  double distance, log2_weight;
} NodePair;

// A product of three ranges of the node table. Its items are its mu nodes, in whole packs.
typedef struct {
  u32 first_item;
  u32 density;
  u32 mu_first, mu_count;
  u32 nu_first, nu_count;
  u32 distance_first, distance_count;
} VolumeCell;

// One node of the magnitude convolution. The first half lie beyond the nominal distance.
typedef struct {
  double offset;  // in magnitudes
  double ratio;   // its distance over the nominal one
  // The weight is 2^(log2_factor - offset^2 rate). The rate is the same for every star on the far
  // half, and without modfit on both; the last two members are for that rate.
  double log2_factor;
  double log2_weight, weight;
} ConvolutionNode;

typedef struct {
  u32 nodes;
  u32 modfit;
  double a, b, c;  // of the background's quadratic in magnitude
} Convolution;

// A run of convolution nodes that serves the stars out to a distance.
typedef struct {
  double reach;
  u32 first, end;
} StarRule;

// For one density: the far half's rules, then the near half's, by length. The last has every node.
enum { kStarRules = 6 };
typedef struct {
  StarRule rules[2][kStarRules];
} StarPlan;

// The planes of the star array. The first three hold l, b and r until prepare_stars has run.
enum StarPlane {
  kStarDirection = 0,
  kStarDistance = 3,
  kStarScale,
  kStarRate,
  kStarQuadratic,
  kStarIsReal,  // 0 in the padding
  kStarPlanes,
};

// The stars that one item of sum_log_likelihoods adds up.
enum { kStarsPerSum = 128 };

// The sizes of a binned stripe; see binned.h.
typedef struct {
  double spacing;  // of the distance nodes, in the natural logarithm
  u32 stride;      // the lines of sight, in whole packs
  u32 nodes;
  u32 bins;  // in magnitude
  u32 unused;
} BinnedLayout;

// Mu, distance, theta, phi and sigma.
enum { kTubeShapeParameters = 5 };

END_SHARED_TYPES

#endif
