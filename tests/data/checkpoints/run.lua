nbodyMinVersion = "1.93"

function makeContext()
  local settings = {
    timeEvolve = 0.02, timestep = 1e-5, eps2 = 0.01, criterion = "Exact",
    useBestLike = true, BestLikeStart = 0.1,
  }
  for _, quantity in ipairs{ "Beta", "Vel", "Dist", "PM" } do
    settings[quantity .. "Sigma"], settings[quantity .. "Correct"] = 2.5, 1.111
  end
  return NBodyCtx.create(settings)
end

function makePotential() return nil end

function makeBodies() return generatemanualbodies{ body_file = "bodies.txt" } end

function makeHistogram()
  return HistogramParams.create{
    phi = 128.79, theta = 54.39, psi = 90.7,
    lambdaStart = -30, lambdaEnd = 30, lambdaBins = 3, betaStart = -15, betaEnd = 15, betaBins = 1,
  }
end
