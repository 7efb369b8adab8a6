#include "farhop/shard/reader.hpp"

#include <algorithm>
#include <vector>

#include "farhop/core/buffer.hpp"
#include "farhop/core/fail.hpp"
#include "farhop/core/hash.hpp"
#include "farhop/core/parallel.hpp"

namespace farhop::shard {
namespace {

// Small enough to be summed while it is still in the cache.
constexpr std::uint64_t kSlabBytes = 256 << 10;
constexpr std::string_view kLabelStart = "farhop shard set ";

void add_range(Checksum& sum, const io::File& file, std::uint64_t begin, std::uint64_t end) {
  Buffer<std::byte> slab;
  for (; begin < end; begin += slab.size()) {
    slab.resize(std::min(kSlabBytes, end - begin));
    file.read_at(begin, slab);
    sum.add(slab);
  }
}

void check_sum(const io::File& file, std::uint64_t found, std::uint64_t expected) {
  if (found != expected) reject_damaged(file.path(), "its checksum does not match the manifest");
}

}  // namespace

void reject_damaged(const io::Path& file, std::string_view symptom) {
  reject("{} is damaged: {}.\nCopy it again, or run farhop partition again.", file, symptom);
}

std::string file_label(std::uint64_t set_id) {
  return fmt::format("{}{:016x}\n", kLabelStart, set_id);
}

std::uint64_t frame_checksum(const io::File& file, const Catalog& catalog) {
  const std::string name = file.path().filename();
  std::vector<std::pair<std::uint64_t, std::uint64_t>> covered;
  for (const auto& [path, array] : catalog.arrays) {
    for (const Piece& piece : array.pieces) {
      if (piece.file != name) continue;
      covered.emplace_back(piece.offset, piece.offset + piece.rows * array.row.bytes());
    }
  }
  std::ranges::sort(covered);
  Checksum sum;
  std::uint64_t done = 0;
  for (const auto& [begin, end] : covered) {
    add_range(sum, file, done, begin);
    done = std::max(done, end);
  }
  add_range(sum, file, done, file.size());
  return sum.value();
}

void check_file(const io::Path& folder, const std::string& name, const Catalog& catalog,
                std::uint64_t set_id) {
  if (!std::filesystem::exists(folder / name)) {
    reject("{} is missing. Copy the whole folder, or run farhop partition again.", folder / name);
  }
  const io::File file = io::File::open(folder / name);
  const std::string expected = file_label(set_id);
  std::string label(expected.size(), '\0');
  file.read_at(0, writable_bytes_of(label));
  if (label != expected && label.starts_with(kLabelStart)) {
    reject("{} belongs to another shard set than its manifest. Copy the whole folder again.",
           file.path());
  }
  const FileEntry& entry = catalog.files.at(name);
  if (file.size() != entry.bytes) {
    reject_damaged(file.path(), fmt::format("it is {}, with {} bytes instead of {}",
                                            file.size() < entry.bytes ? "cut short" : "too long",
                                            file.size(), entry.bytes));
  }
  check_sum(file, frame_checksum(file, catalog), entry.frame_checksum);
}

void read_piece(const io::Path& folder, const Piece& piece, std::span<std::byte> out) {
  const io::File file = io::File::open(folder / piece.file);
  Checksum sum;
  for (std::uint64_t done = 0; done < out.size(); done += kSlabBytes) {
    const auto slab = out.subspan(done, std::min(kSlabBytes, out.size() - done));
    file.read_at(piece.offset + done, slab);
    sum.add(slab);
  }
  check_sum(file, sum.value(), piece.checksum);
}

void verify(const io::Path& folder, const Catalog& catalog, std::uint64_t set_id, int threads) {
  for (const auto& [name, entry] : catalog.files) check_file(folder, name, catalog, set_id);
  for (const auto& named : catalog.arrays) {
    const Array& array = named.second;
    parallel_for(array.pieces.size(), threads, [&](std::size_t part) {
      const Piece& piece = array.pieces[part];
      const io::File file = io::File::open(folder / piece.file);
      Checksum sum;
      add_range(sum, file, piece.offset, piece.offset + piece.rows * array.row.bytes());
      check_sum(file, sum.value(), piece.checksum);
    });
  }
}

}  // namespace farhop::shard
