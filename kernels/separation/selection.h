// How stars at a nominal distance are spread in magnitude, and what share of them is seen.

// 1 / (2 sigma^2), for powers of two.
FUNCTION vd gaussian_rate(vd sigma) { return (0.5 * LOG2_E) / (sigma * sigma); }

#define PLAIN_SIGMA 0.6
#define MODFIT_FAR_SIGMA 0.36

typedef struct {
  vd magnitude;
  vd scale;      // the factor common to all the nodes' weights
  vd near_rate;  // of the nodes nearer than the nominal distance
} Selection;

FUNCTION vd colour_efficiency(vd r) {
  vd p = 7.82787167e-7 - r * 2.41452056e-9;
  p = p * r - 1.01910181e-4;
  p = p * r + 6.7085766339e-3;
  p = p * r - 0.2283911259;
  p = p * r + 3.625633392;
  p = p * r - 27.2234833;
  return (p * r + 570.50378859) / 532.0;
}

FUNCTION Selection selection_at(vd r, u32 modfit) {
  Selection selection;
  selection.magnitude = portable_log(r) * 2.1714724095162591 + 14.2;  // 5 / ln 10
  vd seen = 0.9402 / (1.0 + portable_exp(1.6171 * (selection.magnitude - 23.5877)));
  vd near_sigma = PLAIN_SIGMA;
  vd mean_sigma = PLAIN_SIGMA;
  if (modfit) {
    near_sigma = 0.76 + 0.52 / (1.0 + portable_exp(12.0 - r));
    mean_sigma = (MODFIT_FAR_SIGMA + near_sigma) * 0.5;
    seen = seen * colour_efficiency(r);
  }
  selection.scale = choose_d(r > 0.0, seen / (mean_sigma * 2.5066282746310002), NOT_A_NUMBER);
  selection.near_rate = gaussian_rate(near_sigma);
  return selection;
}

FUNCTION vd node_log2_weight(ConvolutionNode node, vd rate) {
  return fma_negated(rate, node.offset * node.offset, node.log2_factor);
}

FUNCTION vd node_weight(Convolution convolution, GLOBAL const ConvolutionNode* nodes, u32 k,
                        vd near_rate) {
  if (!convolution.modfit || k < convolution.nodes / 2) return nodes[k].weight;
  return add_exp2(0.0, node_log2_weight(nodes[k], near_rate));
}

// The convolved quadratic term of the background, which is the same in every direction.
FUNCTION vd convolved_quadratic(Convolution convolution, GLOBAL const ConvolutionNode* nodes,
                                Selection selection) {
  vd sum = 0.0;
  if (convolution.a == 0 && convolution.b == 0 && convolution.c == 0) return sum;
  for (u32 k = 0; k < convolution.nodes; ++k) {
    const vd g = selection.magnitude + nodes[k].offset;
    sum += node_weight(convolution, nodes, k, selection.near_rate) *
           ((g * convolution.a + convolution.b) * g + convolution.c);
  }
  return sum * selection.scale;
}
