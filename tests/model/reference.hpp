// GraphSAGE and GCN from their definitions, in float64, and the files that describe them.
#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace farhop::test {

struct Tensor {
  std::vector<std::size_t> shape;
  std::vector<float> values;
};
using StateDict = std::map<std::string, Tensor>;

// Each node's in-neighbours.
using Graph = std::vector<std::vector<std::size_t>>;
using Matrix = std::vector<std::vector<double>>;

inline std::string safetensors(const std::string& header, const std::string& data) {
  const std::uint64_t length = header.size();
  return std::string{reinterpret_cast<const char*>(&length), sizeof length} + header + data;
}

inline std::string safetensors(const StateDict& state) {
  std::string header = R"({"__metadata__":{"format":"pt"})";
  std::string data;
  for (const auto& [key, tensor] : state) {
    const std::size_t begin = data.size();
    data.append(reinterpret_cast<const char*>(tensor.values.data()),
                tensor.values.size() * sizeof(float));
    header += fmt::format(R"(,"{}":{{"dtype":"F32","shape":[{}],"data_offsets":[{},{}]}})", key,
                          fmt::join(tensor.shape, ","), begin, data.size());
  }
  return safetensors(header + "}", data);
}

// GCN's factor for each end of an edge: any self-loops count as exactly one.
inline std::vector<double> gcn_factors(const Graph& graph) {
  std::vector<double> factors;
  for (std::size_t node = 0; node < graph.size(); ++node) {
    double degree = 1;
    for (const std::size_t source : graph[node]) degree += source != node ? 1 : 0;
    factors.push_back(1 / std::sqrt(degree));
  }
  return factors;
}

inline Matrix reference_aggregate(const Graph& graph, const Matrix& x, bool gcn) {
  const std::vector<double> factors = gcn_factors(graph);
  Matrix result(x.size(), std::vector<double>(x[0].size()));
  for (std::size_t node = 0; node < graph.size(); ++node) {
    const auto add = [&](std::size_t source) {
      const double scale =
          gcn ? factors[node] * factors[source] : 1 / static_cast<double>(graph[node].size());
      for (std::size_t i = 0; i < x[0].size(); ++i) result[node][i] += scale * x[source][i];
    };
    for (const std::size_t source : graph[node]) {
      if (!gcn || source != node) add(source);
    }
    if (gcn) add(node);
  }
  return result;
}

inline Matrix reference_forward(const StateDict& state, const Graph& graph, Matrix x) {
  const bool gcn = state.contains("convs.0.lin.weight");
  for (int layer = 0;; ++layer) {
    const auto find = [&](const char* name) {
      const auto found = state.find(fmt::format("convs.{}.{}", layer, name));
      return found == state.end() ? nullptr : &found->second;
    };
    const Tensor* weight = find(gcn ? "lin.weight" : "lin_l.weight");
    const Tensor* bias = find(gcn ? "bias" : "lin_l.bias");
    const Tensor* root = find("lin_r.weight");
    if (weight == nullptr) return x;
    for (auto& row : x) {
      for (double& value : row) value = layer > 0 && value < 0 ? 0 : value;
    }
    const Matrix reduced = reference_aggregate(graph, x, gcn);
    for (std::size_t node = 0; node < x.size(); ++node) {
      const std::size_t inputs = x[node].size();
      std::vector<double> y(weight->shape[0]);
      for (std::size_t j = 0; j < y.size(); ++j) {
        if (bias != nullptr) y[j] = bias->values[j];
        for (std::size_t i = 0; i < inputs; ++i) {
          y[j] += weight->values[j * inputs + i] * reduced[node][i];
          if (root != nullptr) y[j] += root->values[j * inputs + i] * x[node][i];
        }
      }
      x[node] = y;
    }
  }
}

}  // namespace farhop::test
