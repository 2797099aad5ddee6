#ifndef STARWAKE_KERNELS_NBODY_TYPES_H
#define STARWAKE_KERNELS_NBODY_TYPES_H
#include "kernels/types.h"

BEGIN_SHARED_TYPES

// The planes of the bodies' state. The tree keeps the bodies in its own order.
enum StatePlane {
  kPosition = 0,
  kVelocity = 3,
  kMass = 6,
  kTag,  // bits, not a number: id << 32 | place in creation order << 1 | dark
  // The planes so far are a frame: all that is needed to observe the bodies.
  kFramePlanes,
  kAcceleration = kFramePlanes,
  kStrength = kAcceleration + 3,  // the size of the self-gravity: it sets the next step's tolerance
  kStatePlanes,
};

// What each kind keeps in `shape`.
enum ComponentKind {
  kNoComponent,
  kHernquistSphere,
  kPlummerSphere,
  kNfwSphere,
  kWilkinsonEvans,
  kAllenSantillan,   // gamma, cut-off radius
  kNinkovic,         // -, cut-off radius; the mass is 4 pi / 3 rho0 scale^3
  kLogarithmic,      // c1, c2, c3, 1 / q^2; the mass is v^2
  kMiyamotoNagai,    // height
  kBar,              // pattern speed, angle at time 0
  kExponentialDisk,  // height, the table's inner length, its outer one, vertical profile
  kCaustic,
};

typedef struct {
  u32 kind;
  u32 table;  // where an exponential disk's table starts
  double mass, scale;
  double shape[4];
} Component;

// Two disks, a halo and a bulge. Only the disks can be bars.
enum { kGalaxyComponents = 4 };

// An exponential disk's table: two values at each (R, z), both axes uniform in ln(1 + x / inner).
enum { kDiskTableSize = 256 };
#define DISK_TABLE_STEP 0.09

enum CloudProfile { kNoCloud, kPlummerCloud, kHernquistCloud, kTruncatedCloud };

// The Large Magellanic Cloud, as a rigid body.
typedef struct {
  u32 profile;
  u32 unused;
  double mass, scale, cutoff;
} Cloud;

// What changes in the external field from step to step.
typedef struct {
  Vector cloud_position;
  Vector frame_acceleration;
  double bar_cos[2], bar_sin[2];
} Moment;

// Squared softening lengths, by the kinds of the two bodies.
typedef struct {
  double visible, mixed, dark;
} Softening;

// The counters that steer a queue of steps without the host.
enum Counter {
  kStalled,      // a tree was unfinished: that step, and all queued after it, did nothing
  kStepsDone,    // since the host last cleared it
  kLevelsUsed,   // the most, likewise
  kBodiesDone,   // the global done counter: bodies that the rounds have settled in leaves
  kLevelBlocks,  // one for each level
  // Keys have 21 digits; 9 more levels part any number of equal keys.
  kMostLevels = 30,
  kCounters = kLevelBlocks + kMostLevels + 1,
};

enum {
  kLeafBodies = 8,
  kMostMeasuredBodies = 96,
  // Neighbours in sorted order that walk the tree together.
  kGroupBodies = 16,
};

// The planes of the bodies as sources, and the first rows of a block. A position is high + low.
enum SourceRow {
  kHigh = 0,
  kLow = 3,
  kSourceMass = 6,  // as a share of the unit of mass
  kDarkShare,
  kSourceRows,
};

// A block holds the eight children of a cell, in rows of eight floats. An empty child has no mass.
// The reaches are squared distances, for a tolerance of 1, from which a child may serve.
enum BlockRow {
  kMoments = kSourceRows,  // xx, yy, zz, xy, xz, yz about the centre of mass, for unit mass
  kRadius = kMoments + 6,  // no body is farther from the centre of mass
  kEdgeReach,              // a distance beyond the radius, not squared
  kQuadrupoleReach,
  kPointReach,
  kLink,  // bits: a block's first float, or LEAF_LINK | first body << 3 | bodies - 1, or 0
  kBlockRows,
  kBlockFloats = 8 * kBlockRows,
};
#define LEAF_LINK 0x80000000u

typedef struct {
  u32 first, count;
} BodyRange;

typedef struct {
  double mass_unit, per_mass_unit;
  float softenings[3];  // visible, mixed, dark
  // The group's least self-gravity, over the error allowed for one cell.
  float quadrupole_strictness, point_strictness, expansion_strictness, edge_strictness;
  float least_softening, softening_contrast;  // the least, and the greatest less that
} TreeSettings;

// How bodies are seen from the Sun, and binned.
typedef struct {
  Matrix stream_frame, equatorial_frame;
  Vector sun_velocity;
  double sun_distance;
  double lambda_start, lambda_width, lambda_bins;
  double beta_start, beta_width, beta_bins;
} Viewpoint;

typedef struct {
  double from, to;
} LambdaRange;

// The sizes of the sort by histogram row. Frames lie side by side in every array.
typedef struct {
  u32 bodies, frame_bodies;  // of one frame, and with its padding
  u32 tiles, tile_bodies;    // of one frame
  u32 buckets;               // of one frame
  u32 frame_members;         // room for a frame's visible bodies
  u32 member_stride;         // and for those of all frames
} Binning;

// The planes that observe_members writes.
enum Observed {
  kBeta,
  kRadialVelocity,
  kSunDistance,
  kProperMotionDec,
  kProperMotionRa,
  kObservedPlanes,
};

typedef struct {
  double sigmas;
  double correction;  // makes up for the tails that are cut off
  int rounds;
} Clip;

// An error of 0 or less means that the value was not measured.
typedef struct {
  double mean, mean_error, dispersion, dispersion_error;
} Clipped;

typedef struct {
  double count;  // with fewer than two bodies, the rest means nothing
  double mean[3], error[3];
} ClippedMomentum;

END_SHARED_TYPES

#endif
