#include <random>

#include "farhop/core/buffer.hpp"
#include "farhop/shard/reader.hpp"
#include "farhop/shard/writer.hpp"
#include "support/npy_bytes.hpp"
#include "support/refusal.hpp"
#include "support/scratch.hpp"
#include "support/untyped.hpp"

namespace farhop::shard {
namespace {

using test::check_refusal;

// Three nodes and two edges in three parts, of which the middle one is empty.
Manifest write_set(const io::Path& folder, std::int64_t first_id = 0) {
  const RowType pair{DType::kUint32, {2}};
  Writer writer{folder,
                kUntypedFormat,
                {{test::kEdges.array(kInOffsets), {DType::kUint64}, {3, 1, 2}},
                 {test::kEdges.array(kInEdges), pair, {1, 0, 1}},
                 {test::kNodes.array(kInputOrder), {DType::kUint32}, {2, 0, 1}},
                 {test::kNodes.array(kIds), {DType::kInt64}, {2, 0, 1}}}};
  writer.append(test::kEdges.array(kInOffsets),
                bytes_of(std::vector<std::uint64_t>{0, 1, 1, 1, 1, 2}));
  writer.append(test::kEdges.array(kInEdges), bytes_of(std::vector<std::uint32_t>{2, 0, 0, 1}));
  writer.append(test::kNodes.array(kInputOrder), bytes_of(std::vector<std::uint32_t>{0, 1, 2}));
  for (std::int64_t id = first_id; id < first_id + 3; ++id) {
    writer.append(test::kNodes.array(kIds), bytes_of(std::span{&id, 1}));
  }
  Manifest manifest =
      untyped_manifest(std::vector<Part>{{2, 1}, {0, 0}, {1, 1}}, IdKind::kDense, first_id);
  manifest.cut_edges = 2;
  finish_set(writer, manifest, folder);
  return manifest;
}

void open_and_verify(const io::Path& folder) {
  const Manifest manifest = read_manifest(folder);
  verify(folder, manifest.catalog, manifest.set_id, 1);
}

}  // namespace

TEST_CASE("a set reads back as it was written") {
  const test::Scratch scratch;
  const Manifest written = write_set(scratch.path(), 10);
  const Manifest read = read_manifest(scratch.path());
  CHECK(to_text(read) == to_text(written));
  CHECK(read.nodes() == 3);
  CHECK(read.edge_cut() == 1.0);
  std::vector<std::int64_t> ids(1);
  read_piece(scratch.path(), read.catalog.arrays.at(test::kNodes.array(kIds)).pieces[2],
             writable_bytes_of(ids));
  CHECK(ids[0] == 12);
  CHECK_NOTHROW(open_and_verify(scratch.path()));
}

TEST_CASE("a changed byte anywhere in a shard is found") {
  const test::Scratch scratch;
  const Manifest manifest = write_set(scratch.path());
  const std::string good = io::read_text(scratch / "part-00000.h5");
  std::vector<std::size_t> places;
  for (std::size_t at = 0; at < good.size(); at += 97) places.push_back(at);
  for (const auto& [name, array] : manifest.catalog.arrays)
    places.push_back(array.pieces[0].offset);
  for (const std::size_t at : places) {
    std::string bad = good;
    bad[at] ^= 1;
    scratch.write("part-00000.h5", bad);
    check_refusal([&] { open_and_verify(scratch.path()); }, "part-00000.h5");
  }
}

TEST_CASE("of 1,000 random changes to one byte of a set, each is refused or changes nothing") {
  const test::Scratch scratch;
  const std::string expected = to_text(write_set(scratch.path()));
  const std::array<std::string, 4> names{"manifest.json", "part-00000.h5", "part-00001.h5",
                                         "part-00002.h5"};
  std::mt19937 random{0};
  for (int change = 0; change < 1000; ++change) {
    const std::string& name = names[change % 2 == 0 ? 0 : 1 + random() % 3];
    const std::string good = io::read_text(scratch / name);
    std::string bad = good;
    bad[random() % bad.size()] ^= static_cast<char>(1 + random() % 255);
    scratch.write(name, bad);
    CAPTURE(change);
    try {
      open_and_verify(scratch.path());
      CHECK(name == kManifestName);  // where one kind of space may have become another
      CHECK(to_text(read_manifest(scratch.path())) == expected);
    } catch (const InputError& error) {
      CHECK_MESSAGE(std::string{error.what()}.find(name) != std::string::npos, error.what());
    }
    scratch.write(name, good);
  }
}

TEST_CASE("an incomplete, mixed or edited set is refused") {
  const test::Scratch scratch;
  const std::string manifest = to_text(write_set(scratch.path()));
  const auto refused = [&](std::string_view words) {
    check_refusal([&] { open_and_verify(scratch.path()); }, words);
  };
  std::filesystem::resize_file(scratch / "part-00002.h5", 600);
  refused("cut short");
  const test::Scratch other;
  write_set(other.path(), 1);
  scratch.write("part-00001.h5", io::read_text(other / "part-00001.h5"));
  refused("another shard set");
  std::filesystem::remove(scratch / "part-00000.h5");
  refused("is missing");
  scratch.write(kManifestName, test::replaced(manifest, "\"cut_edges\": 2", "\"cut_edges\": 1"));
  refused("checksum");
  scratch.write(kManifestName, test::replaced(manifest, "version\": 1", "version\": 3"));
  refused("newer farhop");
  scratch.write(kManifestName, manifest.substr(0, 100));
  refused("damaged");
}

TEST_CASE("a writer insists on the planned number of rows") {
  const test::Scratch scratch;
  Writer writer{scratch.path(), kUntypedFormat, {{"a", {DType::kUint8}, {2}}}};
  CHECK_THROWS_AS(writer.finish(0), Error);
  CHECK_THROWS_AS(writer.append("a", bytes_of(std::string{"abc"})), Error);
}

}  // namespace farhop::shard
