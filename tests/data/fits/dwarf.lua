-- Arguments: radius, which is refused above 0.55, and mass.
local radius, mass = tonumber((...)), tonumber((select(2, ...)))
assert(radius <= 0.55, "too wide")
function makeContext()
  return NBodyCtx.create{ timeEvolve = 0.1, timestep = 0.002, eps2 = 0.01, criterion = "Exact",
    BetaSigma = 2.5, BetaCorrect = 1.111, VelSigma = 2.5, VelCorrect = 1.111, DistSigma = 2.5,
    DistCorrect = 1.111, PMSigma = 2.5, PMCorrect = 1.111, useBetaDisp = false }
end
function makePotential() end
function makeBodies()
  return predefinedModels.plummer{ nbody = 200, mass = mass, scaleRadius = radius,
    position = Vector.create(-4, 0, 0), velocity = Vector.create(0, 0, 0), prng = DSFMT.create(1) }
end
function makeHistogram()
  return HistogramParams.create{ phi = 0, theta = 0, psi = 0, lambdaStart = -20, lambdaEnd = 20,
    lambdaBins = 10, betaStart = -20, betaEnd = 20, betaBins = 1 }
end
