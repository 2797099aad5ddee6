// The accelerations of the Galaxy's components and of the Cloud. G = 1.
#include "kernels/nbody/caustic.h"

#define LEAST_RADIUS 0x1p-8
#define BAR_WIDTH 1.4

// The mass within r, over r^3.
FUNCTION vd sphere_pull(Component c, vd r) {
  const double a = c.scale;
  if (c.kind == kHernquistSphere) return c.mass / (r * (r + a) * (r + a));
  if (c.kind == kPlummerSphere) return c.mass / ((r * r + a * a) * sqrt(r * r + a * a));
  if (c.kind == kWilkinsonEvans) return c.mass / (r * r * sqrt(r * r + a * a));
  if (c.kind == kNfwSphere) {
    return c.mass * (normal_log(1.0 + r * (1 / a), 0.0) * (r + a) - r) / (r * r * r * (r + a));
  }
  const vd u = min_d(r, c.shape[1]) / a;
  if (c.kind == kAllenSantillan) {
    const vd w = portable_exp((c.shape[0] - 1) * normal_log(u, 0.0));
    return c.mass * u * w / ((1.0 + w) * r * r * r);
  }
  const double edge = c.shape[1] / a;
  const vd u3 = u * u * u;
  return c.mass * (normal_log(1.0 + u3, 0.0) - u3 / (1 + edge * edge * edge)) / (r * r * r);
}

// The potential is mass * ln(depth).
typedef struct {
  vd depth;
  Triple gradient;
} LogarithmicHalo;

FUNCTION LogarithmicHalo logarithmic_halo(Component c, Triple x) {
  LogarithmicHalo halo;
  halo.gradient = triple(2 * c.shape[0] * x.x + c.shape[2] * x.y,
                         2 * c.shape[1] * x.y + c.shape[2] * x.x, 2 * c.shape[3] * x.z);
  halo.depth = c.scale * c.scale + 0.5 * inner(halo.gradient, x);
  return halo;
}

FUNCTION Triple miyamoto_nagai_field(Component c, Triple x) {
  const vd s = sqrt(x.z * x.z + c.shape[0] * c.shape[0]);
  const vd depth = x.x * x.x + x.y * x.y + (s + c.scale) * (s + c.scale);
  const vd scale = -c.mass / (depth * sqrt(depth) * s);
  return triple(x.x * s * scale, x.y * s * scale, x.z * (s + c.scale) * scale);
}

FUNCTION Triple turned(Triple x, double cosine, double sine) {
  return triple(x.x * cosine - x.y * sine, x.y * cosine + x.x * sine, x.z);
}

// In the bar's own frame.
FUNCTION Triple bar_field(Component c, Triple x) {
  const vd s = sqrt(x.z * x.z + 1.0);
  const vd across = x.y * x.y + (s + BAR_WIDTH) * (s + BAR_WIDTH);
  const vd behind = sqrt((c.scale + x.x) * (c.scale + x.x) + across);
  const vd ahead = sqrt((c.scale - x.x) * (c.scale - x.x) + across);
  const vd both = behind + ahead;
  const vd common = -c.mass / (behind * ahead * both);
  const vd k = common * (both * both - 4.0 * x.x * x.x) / (2.0 * across);
  return triple(2.0 * common * x.x, k * x.y, k * x.z * (s + BAR_WIDTH) / s);
}

// Cubic interpolation along one axis of a disk's table: the first of four nodes, and their weights.
typedef struct {
  vd first;
  vd weight[4];
} Stencil;

FUNCTION Stencil disk_stencil(vd x, double inner_length) {
  const vd at = min_d(normal_log(1.0 + x * (1 / inner_length), 0.0) * (1 / DISK_TABLE_STEP),
                      (double)(kDiskTableSize - 1));
  Stencil stencil;
  stencil.first = min_d(max_d(floor(at) - 1.0, 0.0), (double)(kDiskTableSize - 4));
  const vd t = at - stencil.first;
  stencil.weight[0] = (t - 1.0) * (t - 2.0) * (t - 3.0) * (-1.0 / 6);
  stencil.weight[1] = t * (t - 2.0) * (t - 3.0) * 0.5;
  stencil.weight[2] = t * (t - 1.0) * (t - 3.0) * -0.5;
  stencil.weight[3] = t * (t - 1.0) * (t - 2.0) * (1.0 / 6);
  return stencil;
}

// The table holds -g_R / R and -g_z for z >= 0, both times (r^2 + outer^2)^(3/2), and g_z over
// sqrt(z^2 + outer^2) too, so that they stay near 1. Beyond the table the disk is a point.
COLD_FUNCTION Triple exponential_disk_field(Component c, GLOBAL const double* tables, Triple x) {
  const vd R2 = x.x * x.x + x.y * x.y;
  const Stencil across = disk_stencil(sqrt(R2), c.shape[1]);
  const Stencil up = disk_stencil(fabs(x.z), c.shape[1]);
  const vu32 corner = to_index(2.0 * (across.first * (double)kDiskTableSize + up.first));
  vd radial = 0.0;
  vd vertical = 0.0;
  for (u32 i = 0; i < 4; ++i) {
    for (u32 j = 0; j < 4; ++j) {
      GLOBAL const double* node = tables + c.table + 2 * (i * kDiskTableSize + j);
      const vd weight = across.weight[i] * up.weight[j];
      radial += weight * gather_d(node, corner);
      vertical += weight * gather_d(node + 1, corner);
    }
  }
  const vd height2 = x.z * x.z + c.shape[2] * c.shape[2];
  const vd depth = R2 + height2;
  const vd side = choose_d(x.z > 0.0, 1.0, choose_d(x.z < 0.0, -1.0, 0.0));
  const vmask tabulated = depth < 1e7 * c.shape[2] * c.shape[2];
  radial = choose_d(tabulated, radial, 1.0);
  vertical = choose_d(tabulated, vertical * side * sqrt(height2), x.z);
  return times(triple(radial * x.x, radial * x.y, vertical), -c.mass / (depth * sqrt(depth)));
}

FUNCTION Triple caustic_halo_field(Triple x) {
  const vd R = sqrt(x.x * x.x + x.y * x.y);
  const Meridional g = caustic_field(R, x.z, R, x.z);
  const vd scale = choose_d(R < 1e-6, 0.0, g.radial / R);
  return triple(x.x * scale, x.y * scale, g.vertical);
}

FUNCTION Triple galaxy_field(GLOBAL const Component* components, GLOBAL const double* tables,
                             Moment moment, Triple x) {
  const vd r = max_d(sqrt(inner(x, x)), LEAST_RADIUS);
  Triple g = triple(0.0, 0.0, 0.0);
  for (int i = 0; i < kGalaxyComponents; ++i) {
    const Component c = components[i];
    if (c.kind == kNoComponent) continue;
    if (c.kind == kMiyamotoNagai) {
      g = plus(g, miyamoto_nagai_field(c, x));
    } else if (c.kind == kLogarithmic) {
      const LogarithmicHalo halo = logarithmic_halo(c, x);
      g = minus(g, times(halo.gradient, c.mass / halo.depth));
    } else if (c.kind == kBar) {
      const double cosine = i == 0 ? moment.bar_cos[0] : moment.bar_cos[1];
      const double sine = i == 0 ? moment.bar_sin[0] : moment.bar_sin[1];
      g = plus(g, turned(bar_field(c, turned(x, cosine, -sine)), cosine, sine));
    } else if (c.kind == kExponentialDisk) {
      g = plus(g, exponential_disk_field(c, tables, x));
    } else if (c.kind == kCaustic) {
      g = plus(g, caustic_halo_field(x));
    } else {
      g = minus(g, times(x, sphere_pull(c, r)));
    }
  }
  return g;
}

// The pull on a point from which the Cloud lies at `offset`.
FUNCTION Triple cloud_pull(Cloud cloud, Triple offset) {
  const double a = cloud.scale;
  const vd d2 = inner(offset, offset);
  if (cloud.profile == kPlummerCloud) {
    return times(offset, cloud.mass / ((d2 + a * a) * sqrt(d2 + a * a)));
  }
  const vd d = sqrt(d2);
  vd pull = 1.0 / (d * (d + a) * (d + a));
  if (cloud.profile == kTruncatedCloud) {
    const double t = cloud.cutoff;
    const vd fading = 0.1353352832366127 - portable_exp(d * (-2 / t));  // e^-2 at the cut-off
    pull = choose_d(d > t, t * t / ((a + t) * (a + t)) * (1.0 + a / (a + t) * fading) / (d2 * d),
                    pull);
  }
  return times(offset, choose_d(d > 0.0, cloud.mass * pull, 0.0));
}
