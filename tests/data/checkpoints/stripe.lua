wedge = 82
background = { epsilon = 0.997, q = 0.6 }
streams = {
  { epsilon = -1.6, mu = 390, r = 27, theta = 1.4, phi = 3.0, sigma = 3 },
  { epsilon = -2.2, mu = 345, r = 14, theta = 2.2, phi = 0.8, sigma = 1.2 },
}
area = {
  { r_min = 16, r_max = 22.5, r_steps = 20,
    mu_min = 310, mu_max = 419, mu_steps = 40,
    nu_min = -1.25, nu_max = 1.25, nu_steps = 20 },
}
