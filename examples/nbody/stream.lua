-- A dwarf of stars and dark matter falls through the Galaxy and leaves a stream.
-- Arguments: time (Gyr), stellar radius (kpc), stellar mass (mass units), number of bodies.
nbodyMinVersion = "1.93"

local given = { ... }
local time, radius, mass = tonumber(given[1] or 1), tonumber(given[2] or 0.3), tonumber(given[3] or 12)
local count = tonumber(given[4] or 4000)
local halo = { radius = 3 * radius, mass = 3 * mass }

function makeContext()
  local settings = {
    timeEvolve = time, timeBack = time, timestep = calculateTimestep(mass, radius),
    eps2 = calculateEps2(count, radius, halo.radius, mass, halo.mass, 0),
    criterion = "TreeCode", theta = 1,
    useBetaDisp = true, useVlos = true, useDist = true,
  }
  for _, quantity in ipairs{ "Beta", "Vel", "Dist", "PM" } do
    settings[quantity .. "Sigma"], settings[quantity .. "Correct"] = 2.5, 1.111
  end
  return NBodyCtx.create(settings)
end

function makePotential()
  return Potential.create{
    spherical = Spherical.hernquist{ mass = 153000, scale = 0.7 },
    disk = Disk.miyamotoNagai{ mass = 446000, scaleLength = 6.5, scaleHeight = 0.26 },
    disk2 = Disk.none{ mass = 0 },
    halo = Halo.logarithmic{ vhalo = 74.6, scaleLength = 12, flattenZ = 1 },
  }
end

function makeBodies(ctx, galaxy)
  -- Where the dwarf must start to be at today's place at the end.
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
    lambdaStart = -30, lambdaEnd = 30, lambdaBins = 20,
    betaStart = -15, betaEnd = 15, betaBins = 1,
  }
end
