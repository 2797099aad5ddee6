#include "common/runtime/cuda_graphs.hpp"

#include <algorithm>
#include <cstring>

namespace starwake::cuda {

HeldLaunch::HeldLaunch(Handle function, const Launch& launch) : function(function) {
  constexpr unsigned kBlockSize = 128;
  const unsigned items = launch.end - launch.first;
  const bool teams = launch.shape == Shape::kTeams;
  threads = teams ? unsigned{kTeamSlots} : kBlockSize;
  blocks = teams ? items : (items + threads - 1) / threads;
  starts.reserve(launch.arguments.size() + 2);
  words.reserve(launch.arguments.size() + 32);
  const auto add = [&](const Argument& argument) {
    starts.push_back(static_cast<u32>(words.size()));
    words.resize(words.size() + (argument.size + 7) / 8);
    std::memcpy(&words[starts.back()], argument.bytes, argument.size);
  };
  add({&launch.first, sizeof launch.first});
  add({&launch.end, sizeof launch.end});
  std::ranges::for_each(launch.arguments, add);
}

KernelParameters HeldLaunch::parameters(std::vector<const void*>& pointers) const {
  pointers.clear();
  for (const u32 start : starts) pointers.push_back(&words[start]);
  return {function, {blocks, 1, 1}, {threads, 1, 1}, 0, pointers.data(), nullptr};
}

Graphs::Graph Graphs::instantiate(std::vector<HeldLaunch> launches) {
  Handle made = nullptr;
  CUDA_CALL(cuGraphCreate, &made, 0);
  Owner definition(made, api().cuGraphDestroy);
  std::vector<Handle> nodes;
  for (const HeldLaunch& launch : launches) {
    const KernelParameters parameters = launch.parameters(pointers_);
    CUDA_CALL(cuGraphAddKernelNode, &made, definition.get(),
              nodes.empty() ? nullptr : &nodes.back(), nodes.empty() ? 0 : 1, &parameters);
    nodes.push_back(made);
  }
  CUDA_CALL(cuGraphInstantiateWithFlags, &made, definition.get(), 0);
  return {std::move(definition), Owner(made, api().cuGraphExecDestroy), std::move(nodes),
          std::move(launches)};
}

void Graphs::launch(std::vector<HeldLaunch> launches, Handle stream) {
  constexpr size_t kMostGraphs = 16;
  // Work that alternates between two sets of arrays shows that in its first launch. A graph for
  // each then leaves few nodes to update.
  auto graph = std::ranges::find_if(graphs_, [&](const Graph& known) {
    return known.launches[0] == launches[0] &&
           std::ranges::equal(known.launches, launches, {}, &HeldLaunch::function,
                              &HeldLaunch::function);
  });
  if (graph == graphs_.end()) {
    if (graphs_.size() == kMostGraphs) graphs_.pop_front();
    graph = graphs_.insert(graphs_.end(), instantiate(std::move(launches)));
  } else {
    // An update leaves the graph's earlier launches as they were queued.
    for (size_t k = 0; k < launches.size(); ++k) {
      if (launches[k] == graph->launches[k]) continue;
      const KernelParameters parameters = launches[k].parameters(pointers_);
      CUDA_CALL(cuGraphExecKernelNodeSetParams, graph->executable.get(), graph->nodes[k],
                &parameters);
      graph->launches[k] = std::move(launches[k]);
    }
  }
  CUDA_CALL(cuGraphLaunch, graph->executable.get(), stream);
}

}  // namespace starwake::cuda
