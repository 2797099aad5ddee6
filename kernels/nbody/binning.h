// Sorts the visible bodies of several frames by histogram row, and observes them in that order.
// It is a counting sort in which one item takes a tile of bodies, so a row keeps the bodies' order.
// After the rows comes one more bucket, for bodies that are outside the grid only in Lambda.

KERNEL find_buckets(ITEMS, GLOBAL const double* frames, u32 stride, Viewpoint view,
                    GLOBAL u32* bucket_of) {
  FOR_LANES(i) {
    const SkyPlace place = stream_place(view, load_triple(PLANE(frames, kPosition) + i, stride));
    store_u32(bucket_of + i,
              to_index(bucket_at(view, wrapped_lambda(view, place.longitude), place.latitude,
                                 is_dark(load_d(PLANE(frames, kTag) + i)))));
  }
}

FUNCTION BodyRange bodies_of_tile(Binning binning, u32 tile) {
  const u32 first = tile % binning.tiles * binning.tile_bodies;
  BodyRange range;
  range.first = tile / binning.tiles * binning.frame_bodies + first;
  range.count =
      binning.bodies - first < binning.tile_bodies ? binning.bodies - first : binning.tile_bodies;
  return range;
}

KERNEL tally_tiles(ITEMS, Binning binning, GLOBAL const u32* bucket_of, GLOBAL u32* tallies) {
  FOR_ITEMS(tile) {
    GLOBAL u32* tally = tallies + (u64)tile * binning.buckets;
    for (u32 bucket = 0; bucket < binning.buckets; ++bucket) tally[bucket] = 0;
    const BodyRange range = bodies_of_tile(binning, tile);
    for (u32 i = range.first; i < range.first + range.count; ++i) {
      if (bucket_of[i] < binning.buckets) ++tally[bucket_of[i]];
    }
  }
}

// A tally becomes the bucket's number of bodies in the frame's earlier tiles.
KERNEL accumulate_tallies(ITEMS, Binning binning, GLOBAL u32* tallies, GLOBAL BodyRange* buckets) {
  FOR_ITEMS(bucket) {
    GLOBAL u32* tally = tallies +
                        (u64)(bucket / binning.buckets * binning.tiles) * binning.buckets +
                        bucket % binning.buckets;
    u32 total = 0;
    for (u32 tile = 0; tile < binning.tiles; ++tile, tally += binning.buckets) {
      const u32 own = *tally;
      *tally = total;
      total += own;
    }
    buckets[bucket].count = total;
  }
}

// The bounds here and in list_members matter only after a driver has dropped a launch.
KERNEL place_buckets(ITEMS, Binning binning, GLOBAL BodyRange* buckets) {
  FOR_ITEMS(frame) {
    u32 total = 0;
    for (u32 k = frame * binning.buckets; k < (frame + 1) * binning.buckets; ++k) {
      if (buckets[k].count > binning.frame_members - total) buckets[k].count = 0;
      buckets[k].first = frame * binning.frame_members + total;
      total += buckets[k].count;
    }
  }
}

KERNEL list_members(ITEMS, Binning binning, GLOBAL const u32* bucket_of,
                    GLOBAL const BodyRange* buckets, GLOBAL u32* tallies, GLOBAL u32* members) {
  FOR_ITEMS(tile) {
    GLOBAL u32* tally = tallies + (u64)tile * binning.buckets;
    GLOBAL const BodyRange* own = buckets + tile / binning.tiles * binning.buckets;
    const BodyRange range = bodies_of_tile(binning, tile);
    for (u32 i = range.first; i < range.first + range.count; ++i) {
      const u32 bucket = bucket_of[i];
      if (bucket >= binning.buckets) continue;
      const u32 rank = tally[bucket]++;
      const u32 place = own[bucket].first + rank;
      if (rank < own[bucket].count && place < binning.member_stride) members[place] = i;
    }
  }
}

// Places past a frame's last member hold some earlier body, whose values nothing reads.
KERNEL observe_members(ITEMS, GLOBAL const double* frames, u32 stride, Viewpoint view,
                       Binning binning, GLOBAL const u32* members, GLOBAL double* observed) {
  FOR_LANES(i) {
    const vu32 body = load_u32(members + i);
    const Observation seen =
        observation_of(view, gather_triple(PLANE(frames, kPosition), stride, body),
                       gather_triple(PLANE(frames, kVelocity), stride, body));
    const u64 plane = binning.member_stride;
    store_d(observed + kBeta * plane + i, seen.beta);
    store_d(observed + kRadialVelocity * plane + i, seen.radial_velocity);
    store_d(observed + kSunDistance * plane + i, seen.distance);
    store_d(observed + kProperMotionDec * plane + i, seen.pm_dec);
    store_d(observed + kProperMotionRa * plane + i, seen.pm_ra);
  }
}

// A body outside every range of Lambda gets no number; with no ranges, none is outside.
KERNEL observe_momenta(ITEMS, GLOBAL const double* frames, u32 stride, Viewpoint view,
                       Binning binning, GLOBAL const u32* members, GLOBAL const LambdaRange* ranges,
                       u32 range_count, GLOBAL double* observed) {
  FOR_LANES(i) {
    const vu32 body = load_u32(members + i);
    const Triple x = gather_triple(PLANE(frames, kPosition), stride, body);
    const vd lambda = wrapped_lambda(view, stream_place(view, x).longitude);
    vd scale = range_count == 0 ? 1.0 : NOT_A_NUMBER;
    for (u32 k = 0; k < range_count; ++k)
      scale = choose_d(lambda >= ranges[k].from && lambda < ranges[k].to, 1.0, scale);
    store_triple(observed + i, binning.member_stride,
                 times(outer(x, gather_triple(PLANE(frames, kVelocity), stride, body)), scale));
  }
}
