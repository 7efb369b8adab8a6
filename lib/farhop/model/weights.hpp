#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "farhop/io/safetensors.hpp"

namespace farhop::model {

using Shape = std::vector<std::uint64_t>;

// Keys that start with this are the exporter's, and no part of the state dict.
inline constexpr std::string_view kExportPrefix = "farhop/";

// What a module is, judging by its keys.
enum class Module { kNone, kSage, kGcn, kGat, kGatV2, kGin, kLinear, kBatchNorm, kVector };

// A state dict that knows which of its tensors were read, so that none is silently left out.
// Whatever doesn't fit is an InputError.
class Weights {
 public:
  explicit Weights(const io::Safetensors& file) : file_{file} {}

  const io::Safetensors& file() const { return file_; }
  bool has(const std::string& key) const { return file_.tensors().contains(key); }
  Module kind_of(const std::string& module) const;

  const Shape& shape(const std::string& key) const;
  // The same, of a tensor that must have that many dimensions and not be empty.
  const Shape& shape(const std::string& key, std::size_t dimensions) const;

  std::vector<float> read(const std::string& key, const Shape& expected);
  // A vector, which is all `absent` if the file has no such key.
  std::vector<float> read_or(const std::string& key, std::size_t size, float absent);
  void skip(const std::string& key) { used_.insert(key); }

  std::vector<std::string> unused() const;

 private:
  const io::Safetensors& file_;
  std::set<std::string> used_;
};

}  // namespace farhop::model
