// The earth mover's distance.
#pragma once

#include <span>

namespace starwake::nbody {

struct Pile {
  double lambda, beta;
  double from, to;  // the two sides' weights, which total about 1 each
};

// Off a line, the time grows with the square of the piles and more.
constexpr int kMostPilesOffALine = 5000;

// The least cost of moving one side onto the other, over the larger total. An excess stays put.
double transport_distance(std::span<const Pile> piles);

// At most that, and far quicker off a line.
double least_transport_distance(std::span<const Pile> piles);

}  // namespace starwake::nbody
