// The field of a halo of twenty caustic rings.

enum { kCausticRings = 20 };

// Radius, speed, infall rate and width of each ring.
TABLE double kCausticTable[kCausticRings][4] = {
    {40.1, 517, 53, 0.3},  {20.1, 523, 23, 0.3},  {13.6, 523, 14, 1.0},  {10.4, 523, 10, 0.3},
    {8.4, 522, 7.8, 0.15}, {7.0, 521, 6.3, 0.12}, {6.1, 521, 5.3, 0.6},  {5.3, 520, 4.5, 0.23},
    {4.8, 517, 3.9, 0.41}, {4.3, 515, 3.4, 0.25}, {4.0, 512, 3.1, 0.19}, {3.7, 510, 2.8, 0.17},
    {3.4, 507, 2.5, 0.11}, {3.2, 505, 2.3, 0.09}, {3.0, 503, 2.1, 0.09}, {2.8, 501, 2.0, 0.09},
    {2.7, 499, 1.8, 0.09}, {2.5, 497, 1.7, 0.09}, {2.4, 496, 1.6, 0.09}, {2.3, 494, 1.5, 0.09}};

typedef struct {
  vd radial, vertical;
} Meridional;

// Positive between the first two roots and the last two; xi and eta are the place in the ring.
FUNCTION vd ring_quartic(vd t, vd xi, vd eta) {
  return t * t * ((t - 1.0) * (t - 1.0) - xi) - eta * eta * 0.25;
}

// One of the quartic's two turning points away from 0.
FUNCTION vd ring_turn(vd xi, double side) {
  return (3.0 + side * sqrt(max_d(0.0, 1.0 + 8.0 * xi))) * 0.25;
}

FUNCTION vmask is_in_ring(vd xi, vd eta) {
  const vd inner_turn = ring_turn(xi, -1.0);
  const vd outer_turn = ring_turn(xi, 1.0);
  return xi >= -0.125 && xi <= 1.0 && ring_quartic(inner_turn, xi, eta) >= 0.0 &&
         (xi >= 0.0 || ring_quartic(outer_turn, xi, eta) <= 0.0);
}

// Inside a ring the quartic has a root on each of its four monotonic stretches. Returns the
// alternating sum over the roots T of sqrt(2 T - 1 + xi - i eta) / 2, as (real, imaginary).
COLD_FUNCTION Meridional ring_root_sum(vd xi, vd eta) {
  Meridional sum;
  sum.radial = 0.0;
  sum.vertical = 0.0;
  vd start = -2.0;
  for (int root = 0; root < 4; ++root) {
    const double sign = root % 2 == 0 ? -1.0 : 1.0;
    vd end = root == 0 ? 0.0 : 4.0;
    if (root == 1 || root == 2) end = ring_turn(xi, -sign);
    vd low = start;
    vd high = end;
    for (int halving = 0; halving < 56; ++halving) {
      const vd middle = (low + high) * 0.5;
      const vmask beyond = sign * ring_quartic(middle, xi, eta) > 0.0;
      low = choose_d(beyond, low, middle);
      high = choose_d(beyond, middle, high);
    }
    const vd real = low + high - 1.0 + xi;
    const vd larger = sqrt((sqrt(real * real + eta * eta) + fabs(real)) * 0.5);
    const vd smaller = choose_d(larger > 0.0, fabs(eta) / (2.0 * larger), 0.0);
    sum.radial += 0.5 * sign * choose_d(real < 0.0, smaller, larger);
    sum.vertical += sign * choose_d(eta > 0.0, -0.5, 0.5) * choose_d(real < 0.0, larger, smaller);
    start = end;
  }
  return sum;
}

// The field at (R, z), by the formulas that hold at (side_R, side_z). The two points differ only
// to take a derivative without crossing the edge of a ring.
COLD_FUNCTION Meridional caustic_field(vd R, vd z, vd side_R, vd side_z) {
  Meridional g;
  g.radial = 0.0;
  g.vertical = 0.0;
  const vd r2 = R * R + z * z;
  for (int ring = 0; ring < kCausticRings; ++ring) {
    const double radius = kCausticTable[ring][0];
    const double width = kCausticTable[ring][3];
    const double strength =
        8 * PI * kCausticTable[ring][2] * 4498.6589 / (1.0226831 * kCausticTable[ring][1]);
    const double b2 = (radius + width / 4) * (radius + width / 4);
    const vd s = sqrt((r2 - b2) * (r2 - b2) + 4 * b2 * z * z);
    const vd scale = strength / (s * (2 * b2 + s));
    vd radial = scale * (r2 - b2) * R;
    vd vertical = scale * (r2 + b2) * z;
    // A ring is less tall than wide, which rules most points out cheaply.
    if (any_lane(fabs(side_z) <= width && fabs(side_R - radius) <= width)) {
      const vmask inside = is_in_ring((side_R - radius) / width, side_z / width);
      if (any_lane(inside)) {
        const Meridional sum = ring_root_sum((R - radius) / width, z / width);
        radial = choose_d(inside, strength / R * (sum.radial - 0.5), radial);
        vertical = choose_d(inside, strength / R * sum.vertical, vertical);
      }
    }
    g.radial -= radial;
    g.vertical -= vertical;
  }
  return g;
}
