#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "farhop/core/dtype.hpp"
#include "farhop/io/file.hpp"

namespace farhop::io {

// A safetensors file: the length of a JSON header, the header, then each tensor in row-major order.
class Safetensors {
 public:
  struct Tensor {
    DType dtype = DType::kFloat32;
    std::vector<std::uint64_t> shape;
    std::uint64_t offset = 0;  // in the file
    std::uint64_t bytes = 0;
  };

  // Reads the header alone and checks it against the file's size. A fault is an InputError.
  explicit Safetensors(const Path& path);

  const Path& path() const { return file_.path(); }
  const std::map<std::string, Tensor>& tensors() const { return tensors_; }
  // Empty if the file's metadata has no such text.
  std::string metadata(const std::string& key) const;
  std::vector<float> read_floats(const Tensor& tensor) const;

 private:
  File file_;
  std::map<std::string, Tensor> tensors_;
  std::map<std::string, std::string> metadata_;
};

}  // namespace farhop::io
