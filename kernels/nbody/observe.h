// What is measured of a body from the Sun. Angles are in degrees.

typedef struct {
  vd longitude, latitude;
} SkyPlace;

FUNCTION Triple from_sun(Viewpoint view, Triple x) {
  return triple(x.x + view.sun_distance, x.y, x.z);
}

FUNCTION SkyPlace sky_place(Triple s) {
  SkyPlace place;
  place.longitude = atan2_degrees(s.y, s.x);
  place.latitude = atan2_degrees(s.z, sqrt(s.x * s.x + s.y * s.y));
  return place;
}

// Lambda and beta.
FUNCTION SkyPlace stream_place(Viewpoint view, Triple x) {
  SkyPlace place = sky_place(transformed(view.stream_frame, from_sun(view, x)));
  place.latitude = -place.latitude;
  return place;
}

typedef struct {
  vd lambda, beta, distance;
  vd radial_velocity;  // in the Galactic standard of rest
  vd pm_ra, pm_dec;    // mas/yr; pm_ra includes cos(dec)
} Observation;

FUNCTION Observation observation_of(Viewpoint view, Triple x, Triple v) {
  const Triple s = from_sun(view, x);
  const SkyPlace stream = stream_place(view, x);
  Observation seen;
  seen.lambda = stream.longitude;
  seen.beta = stream.latitude;
  seen.distance = sqrt(inner(s, s));
  // A body at the Sun, or at a pole, is given no motion.
  const vd per_distance = choose_d(seen.distance > 0.0, 1.0 / seen.distance, 0.0);
  seen.radial_velocity = inner(s, v) * per_distance;

  const Triple p = transformed(view.equatorial_frame, s);
  const Triple w = transformed(view.equatorial_frame, minus(v, broadcast(view.sun_velocity)));
  const vd flat2 = p.x * p.x + p.y * p.y;
  const vd scale =
      choose_d(flat2 > 0.0, DEGREES_PER_RADIAN * 3600 / 1e6 / sqrt(flat2), 0.0) * per_distance;
  seen.pm_ra = (p.x * w.y - p.y * w.x) * scale;
  seen.pm_dec = (flat2 * w.z - p.z * (p.x * w.x + p.y * w.y)) * scale * per_distance;
  return seen;
}

// Into [lambda_start, lambda_start + 360).
FUNCTION vd wrapped_lambda(Viewpoint view, vd lambda) {
  return lambda - 360.0 * floor((lambda - view.lambda_start) / 360.0);
}

// The histogram's row. After the last row come two more buckets: for a body that is outside the
// grid only in Lambda, and for one that is dark or outside it in beta.
FUNCTION vd bucket_at(Viewpoint view, vd lambda, vd beta, vmask dark) {
  const double rows = view.lambda_bins * view.beta_bins;
  const vd i = floor((lambda - view.lambda_start) / view.lambda_width);
  const vd j = floor((beta - view.beta_start) / view.beta_width);
  const vd row = choose_d(i >= 0.0 && i < view.lambda_bins, i * view.beta_bins + j, rows);
  return choose_d(j >= 0.0 && j < view.beta_bins && !dark, row, rows + 1);
}
