// The parts of a directed graph in which every vertex reaches every other, found in linear time.
#pragma once

#include <cstdint>
#include <vector>

namespace mw {

using Vertex = uint32_t;

struct Arc {
  Vertex from;
  Vertex to;
};

// Those of two vertices or more. In one that is a single cycle, each comes before its successor.
std::vector<std::vector<Vertex>> cyclic_components(Vertex vertices, const std::vector<Arc>& arcs);

}  // namespace mw
