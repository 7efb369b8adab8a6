#include "farhop/model/reach.hpp"

#include <algorithm>

namespace farhop::model {

Reach reach_of(const Plan& plan, std::span<const TypeIndex> seed_types) {
  const Stages stages = plan.stages();
  Reach reach;
  reach.stages.resize(stages.size());
  const auto widen = [](std::size_t& known, std::size_t hops) { known = std::max(known, hops); };
  const auto need = [&](const Input& rows, std::size_t hops) {
    if (!rows.stage) return widen(reach.features[rows.node_type], hops);
    reach.stages[*rows.stage] = std::max(reach.stages[*rows.stage].value_or(0), hops);
  };
  for (const TypeIndex type : seed_types) need({type, plan.output_stage(type)}, 0);
  for (std::size_t index = stages.size(); index-- > 0;) {
    if (!reach.stages[index]) continue;
    const std::size_t hops = *reach.stages[index];
    const Wiring& wiring = stages[index]->wiring();
    if (wiring.own) need(*wiring.own, hops);
    for (const Reading& reading : wiring.readings) {
      need(reading.sources, hops + 1);
      widen(reach.edges[reading.edge_type], hops + 1);
    }
  }
  return reach;
}

}  // namespace farhop::model
