#include "farhop/engine/whole_batch.hpp"

#include <algorithm>

namespace farhop::engine {

void WholeBatch::take(sample::NeighborSampler& sampler, BatchArrays& maker,
                      std::span<const CarriedValues> carried) {
  sampler.swap_batch(sampled);
  const std::span<const BatchArray> listed = maker.start(sampled, carried);
  arrays.resize(listed.size());
  for_each_when_ready(listed, [&](const BatchArray& array) {
    WholeArray& whole = arrays[&array - listed.data()];
    whole.name = array.name;
    whole.dtype = array.dtype;
    whole.shape = array.shape;
    whole.texts = array.is_text() ? std::optional{array.texts()} : std::nullopt;
    array.is_text() ? whole.bytes.clear() : array.copy_to(whole.bytes);
  });
}

const WholeArray* WholeBatch::find(std::string_view name) const {
  const auto found = std::ranges::find(arrays, name, &WholeArray::name);
  return found == arrays.end() ? nullptr : &*found;
}

}  // namespace farhop::engine
