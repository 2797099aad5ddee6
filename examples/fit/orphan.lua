-- The Orphan stream, on 24 bins of 3 degrees, for star counts without kinematics.
-- Arguments: time (Gyr), stellar radius (kpc), stellar / (stellar + dark) radius,
-- stellar mass (mass units), stellar / total mass, number of bodies.
nbodyMinVersion = "1.93"

local time, radius, radiusShare, mass, massShare, count = ...
time, radius, mass, count = tonumber(time), tonumber(radius), tonumber(mass), tonumber(count)
local halo = { radius = radius * (1 / radiusShare - 1), mass = mass * (1 / massShare - 1) }

function makeContext()
  -- A tenth of a radian of the quickest orbit, which is at the centre.
  local step = 0.1 / sqrt(mass / radius^3 + halo.mass / halo.radius^3)
  local settings = {
    timeEvolve = 1.02 * time, timeBack = time, timestep = step < 0.002 and step or 0.002,
    eps2 = calculateEps2(count, radius, halo.radius, mass, halo.mass, 0),
    criterion = "TreeCode", theta = 1,
    useBestLike = true, BestLikeStart = 0.98 / 1.02, useBetaDisp = false,
  }
  for _, quantity in ipairs{ "Beta", "Vel", "Dist", "PM" } do
    settings[quantity .. "Sigma"], settings[quantity .. "Correct"] = 2.5, 1.111
  end
  return NBodyCtx.create(settings)
end

function makePotential()
  return Potential.create{
    spherical = Spherical.hernquist{ mass = 152954.402, scale = 0.7 },
    disk = Disk.miyamotoNagai{ mass = 445865.888, scaleLength = 6.5, scaleHeight = 0.26 },
    disk2 = Disk.none{ mass = 0 },
    halo = Halo.logarithmic{ vhalo = 74.61, scaleLength = 12, flattenZ = 1 },
  }
end

function makeBodies(ctx, galaxy)
  local position, velocity = reverseOrbit{
    potential = galaxy, tstop = time, dt = ctx.timestep / 10,
    position = lbrToCartesian(ctx, Vector.create(218, 53.5, 28.6)),
    velocity = Vector.create(-156, 79, 107),
  }
  return predefinedModels.mixeddwarf{
    nbody = count, position = position, velocity = velocity, prng = DSFMT.create(1),
    comp1 = Dwarf.plummer{ mass = mass, scaleLength = radius },
    comp2 = Dwarf.plummer{ mass = halo.mass, scaleLength = halo.radius },
  }
end

function makeHistogram()
  return HistogramParams.create{
    phi = 128.79, theta = 54.39, psi = 90.7,
    lambdaStart = -36, lambdaEnd = 36, lambdaBins = 24,
    betaStart = -15, betaEnd = 15, betaBins = 1,
  }
end
