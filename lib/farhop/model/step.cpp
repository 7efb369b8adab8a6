#include "farhop/model/step.hpp"

#include <span>
#include <utility>

#include "farhop/core/error.hpp"
#include "farhop/model/kernels.hpp"

namespace farhop::model {
namespace {

class Product final : public Step {
 public:
  Product(const Linear& linear, DType operands) : gemm_{linear, operands} {}

  bool in_place() const override { return false; }
  void run(const float* in, std::size_t rows, float* out, GemmContext& context) const override {
    gemm_.run(in, rows, out, context);
  }

 private:
  Gemm gemm_;
};

template <class Kernel>
class InPlace final : public Step {
 public:
  InPlace(std::size_t width, Kernel kernel) : width_{width}, kernel_{std::move(kernel)} {}

  bool in_place() const override { return true; }
  void run(const float* /*in*/, std::size_t rows, float* out,
           GemmContext& /*context*/) const override {
    kernel_(std::span{out, rows * width_});
  }

 private:
  std::size_t width_;
  Kernel kernel_;
};

template <class Kernel>
std::unique_ptr<Step> in_place(std::size_t width, Kernel kernel) {
  return std::make_unique<InPlace<Kernel>>(width, std::move(kernel));
}

}  // namespace

std::unique_ptr<Step> make_step(const Operation& operation, std::size_t width, DType operands) {
  using Result = std::unique_ptr<Step>;
  return std::visit(
      Overloaded{
          [](const Aggregate&) -> Result { throw Error{"An aggregation must begin a stage."}; },
          [&](const Linear& linear) -> Result {
            return std::make_unique<Product>(linear, operands);
          },
          [&](const Bias& bias) {
            return in_place(width, [bias](std::span<float> tile) { add_bias(bias.values, tile); });
          },
          [&](const Relu&) { return in_place(width, relu); },
      },
      operation);
}

}  // namespace farhop::model
