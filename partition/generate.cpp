#include "partition/generate.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <vector>

#include "farhop/core/buffer.hpp"
#include "farhop/core/fail.hpp"
#include "farhop/core/parallel.hpp"
#include "farhop/core/random.hpp"
#include "farhop/core/text.hpp"
#include "farhop/io/npy.hpp"
#include "farhop/io/publish.hpp"

namespace farhop::partition {
namespace {

enum Stream { kShuffle, kEdges, kCentres, kNoise };

constexpr std::uint64_t kBlockValues = 1 << 16;
// Relative to the noise: small enough that a node's neighbours add to what its own row says.
constexpr float kCentreScale = 0.25F;

class ArrayFile {
 public:
  ArrayFile(const io::Path& path, DType type, const std::vector<std::uint64_t>& shape)
      : file_{io::File::create(path)} {
    const std::string header = io::npy_header(type, shape);
    file_.write_at(0, bytes_of(header));
    start_ = header.size();
  }

  template <class Value>
  void write(std::uint64_t first, const Buffer<Value>& values) const {
    file_.write_at(start_ + first * sizeof(Value), bytes_of(values));
  }

 private:
  io::File file_;
  std::uint64_t start_ = 0;
};

// Calls body(first, size) for consecutive blocks of `count` items.
template <class Body>
void for_blocks(std::uint64_t count, std::uint64_t block, int threads, Body body) {
  parallel_for(divide_up(count, block), threads,
               [&](std::size_t i) { body(i * block, std::min(block, count - i * block)); });
}

// Nodes have ranks by popularity, and rank r is in community r mod k. Ids are shuffled ranks, so
// that they give neither away.
std::vector<NodeId> shuffled_ids(const GenerateOptions& options) {
  std::vector<NodeId> ids(options.nodes);
  std::iota(ids.begin(), ids.end(), 0);
  Random random{make_key(options.seed, kShuffle)};
  for (std::size_t i = ids.size(); i > 1; --i) std::swap(ids[i - 1], ids[random.below(i)]);
  return ids;
}

// Rank r comes with a chance near 1 / sqrt(r), which gives degrees a power law of exponent 3.
std::uint64_t popular_below(std::uint64_t bound, Random& random) {
  const std::uint64_t uniform = random.next();
  return scale_to(scale_to(uniform, uniform), bound);
}

// The sum of four uniform numbers, with mean 0 and variance 1. Unlike a true normal draw it needs
// no libm, so it is the same on every machine.
float bell(Random& random) {
  const std::uint64_t bits = random.next();
  const auto sum = (bits & 0xffff) + (bits >> 16 & 0xffff) + (bits >> 32 & 0xffff) + (bits >> 48);
  return (static_cast<float>(sum) - 2 * 0xffff) * (std::sqrt(3.0F) / 0x10000);
}

void write_edges(const GenerateOptions& options, std::span<const NodeId> ids,
                 const io::Path& path) {
  const std::uint64_t count = options.edges();
  const std::uint64_t k = options.communities;
  const ArrayFile file{path, DType::kInt64, {2, count}};
  for_blocks(count, kBlockValues, options.threads, [&](std::uint64_t first, std::size_t size) {
    Random random{make_key(options.seed, kEdges, first)};
    Buffer<std::int64_t> sources(size);
    Buffer<std::int64_t> targets(size);
    for (std::size_t i = 0; i < size; ++i) {
      const std::uint64_t target = popular_below(ids.size(), random);
      const std::uint64_t community = target % k;
      const std::uint64_t source =
          random.unit() < options.mixing
              ? popular_below(ids.size(), random)
              : community + k * popular_below(divide_up(ids.size() - community, k), random);
      sources[i] = ids[source];
      targets[i] = ids[target];
    }
    file.write(first, sources);
    file.write(count + first, targets);
  });
}

void write_features(const GenerateOptions& options, std::span<const std::int64_t> labels,
                    const io::Path& path) {
  const std::uint64_t width = options.features;
  const ArrayFile file{path, DType::kFloat32, {labels.size(), width}};
  const std::uint64_t block = divide_up(kBlockValues, width);
  for_blocks(labels.size(), block, options.threads, [&](std::uint64_t first, std::size_t size) {
    Random noise{make_key(options.seed, kNoise, first)};
    Buffer<float> values(size * width);
    for (std::size_t row = 0; row < size; ++row) {
      Random centre{make_key(options.seed, kCentres, labels[first + row])};
      for (std::size_t column = 0; column < width; ++column) {
        values[row * width + column] = kCentreScale * bell(centre) + bell(noise);
      }
    }
    file.write(first * width, values);
  });
}

void check_space(const GenerateOptions& options, const io::Path& folder) {
  const std::uint64_t needed =
      2 * sizeof(std::int64_t) * options.edges() +
      options.nodes * (sizeof(std::int64_t) + sizeof(float) * options.features);
  const std::uint64_t available = std::filesystem::space(folder).available;
  if (needed > available) {
    reject("this graph takes {}, and {} has {} free.\nMake it smaller, or write it elsewhere.",
           format_bytes(needed), folder.parent_path().parent_path(), format_bytes(available));
  }
}

bool is_generated_file(const io::Path& entry) {
  const io::Path name = entry.filename();
  return (name == kGeneratedEdges || name == kGeneratedFeatures || name == kGeneratedLabels) &&
         std::filesystem::is_regular_file(entry);
}

}  // namespace

std::uint64_t GenerateOptions::edges() const { return std::llround(nodes * average_degree); }

void generate_graph(const GenerateOptions& options) {
  io::Staging staging{options.out, {options.overwrite, is_generated_file}};
  check_space(options, staging.folder());
  const std::vector<NodeId> ids = shuffled_ids(options);
  write_edges(options, ids, staging.result() / kGeneratedEdges);

  Buffer<std::int64_t> labels(ids.size());
  for (NodeId rank = 0; rank < ids.size(); ++rank) labels[ids[rank]] = rank % options.communities;
  ArrayFile{staging.result() / kGeneratedLabels, DType::kInt64, {labels.size()}}.write(0, labels);
  if (options.features != 0) write_features(options, labels, staging.result() / kGeneratedFeatures);
  staging.publish();
}

}  // namespace farhop::partition
