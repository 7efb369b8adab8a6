#include "farhop/output/batch_writer.hpp"

namespace farhop::output {

using engine::BatchArray;

void BatchWriter::write(std::span<const BatchArray> arrays, SegmentFile& file,
                        const std::string& group) {
  engine::for_each_when_ready(arrays, [&](const BatchArray& array) {
    const std::string name = group + "/" + array.path();
    if (array.is_text()) {
      const TextIds texts = array.texts();
      file.hdf5().reserve_text(name, array.shape);
      return file.hdf5().write_text(name, 0, texts);
    }
    io::FileSummer::Stream dataset = file.add(name, array.dtype, array.shape);
    array.stream(slab_, [&](BatchArray::Bytes bytes) { dataset.append(bytes); });
  });
}

void BatchWriter::discard(std::span<const BatchArray> arrays) {
  engine::for_each_when_ready(arrays, [&](const BatchArray& array) {
    if (array.is_text()) {
      array.texts();
    } else {
      array.stream(slab_, [](BatchArray::Bytes) {});
    }
  });
}

}  // namespace farhop::output
