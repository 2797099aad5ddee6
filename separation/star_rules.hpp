// Shorter rules for the convolution at a star. Each half of the convolution's nodes is a measure
// too, so where a density is smooth along the line of sight its Gauss rule gives the same sum.
#pragma once

#include <array>

#include "separation/model.hpp"

namespace starwake::separation {

class StarRules {
 public:
  StarRules(const Model& model, const Stars& stars);

  // The convolution's own nodes, then those of the shorter rules.
  const std::vector<ConvolutionNode>& nodes() const { return nodes_; }

  StarPlan full_plan() const;

  // `factor` times a tube's convolved density is its term in the likelihood; below 1e-15 that need
  // not be accurate. With an infinite factor, every term must be.
  StarPlan plan_for(const Density& density, double factor) const;

 private:
  struct Half {
    double middle, half_width;  // of the distance ratios
    double log_range;           // log2 of the half's weight over its lightest node's
    bool weights_vary;
  };

  double tube_reach(const Half& half, double order, double depth) const;
  bool suits_halo(const Half& half, double order, const Density& halo) const;

  std::vector<ConvolutionNode> nodes_;
  std::array<Half, 2> halves_{};
  StarPlan rules_{};
  double least_tangent_;  // of the stars' latitudes
};

}  // namespace starwake::separation
