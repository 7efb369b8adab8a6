#include "farhop/model/model.hpp"

#include <algorithm>

#include "farhop/core/hash.hpp"
#include "farhop/model/architecture.hpp"
#include "farhop/model/reorder.hpp"
#include "farhop/model/state_dict.hpp"
#include "farhop/model/tiled_plan.hpp"

namespace farhop::model {

Model::Model(const std::filesystem::path& path, const Options& options)
    : architecture_{std::make_shared<Architecture>(read_state_dict(io::Safetensors{path}))},
      options_{options} {}

std::string Model::description() const {
  return architecture_->description +
         (options_.precision == Precision::kBfloat16 ? ", in bfloat16" : "");
}

std::size_t Model::input_width() const { return architecture_->input_width; }

std::size_t Model::output_width() const {
  std::size_t width = input_width();
  for (const Operation& operation : architecture_->operations) {
    width = width_after(operation, width);
  }
  return width;
}

std::size_t Model::hops() const {
  return std::ranges::count_if(architecture_->operations, [](const Operation& operation) {
    return std::holds_alternative<Aggregate>(operation);
  });
}

std::uint64_t Model::fingerprint() const {
  const Overloaded hash{
      [](const Aggregate& aggregate) {
        return make_key(aggregate.reduction, aggregate.root, aggregate.width);
      },
      [](const Linear& linear) {
        return make_key(checksum(bytes_of(linear.weights)), checksum(bytes_of(linear.bias)));
      },
      [](const Bias& bias) { return checksum(bytes_of(bias.values)); },
      [](const Relu&) { return std::uint64_t{0}; },
  };
  std::uint64_t key = make_key(input_width(), options_.precision);
  for (const Operation& operation : architecture_->operations) {
    key = make_key(key, operation.index(), std::visit(hash, operation));
  }
  return key;
}

std::unique_ptr<Plan> Model::plan(Workload workload, DType features) const {
  const RowTypes types{
      features, options_.precision == Precision::kBfloat16 ? DType::kBfloat16 : DType::kFloat32};
  return make_tiled_plan(reorder(architecture_->operations, workload, types), types, input_width());
}

}  // namespace farhop::model
