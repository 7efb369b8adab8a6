#pragma once

namespace farhop::model {

enum class Precision {
  kFloat32,
  // Products take bfloat16 where the CPU has it, and hidden rows are kept in it. Sums stay float32.
  kBfloat16,
};

// What the user says about a model, besides its file.
struct Options {
  Precision precision = Precision::kFloat32;
};

}  // namespace farhop::model
