#include <numeric>

#include "farhop/core/buffer.hpp"
#include "farhop/core/random.hpp"
#include "farhop/io/file_sum.hpp"
#include "farhop/io/publish.hpp"
#include "support/npy_bytes.hpp"
#include "support/refusal.hpp"
#include "support/scratch.hpp"

namespace farhop::io {

using test::check_refusal;
using test::npy_bytes;
using test::replaced;

TEST_CASE("a .npy header is as NumPy writes it") {
  const std::string header = npy_header(DType::kFloat32, std::vector<std::uint64_t>{3});
  CHECK(header.size() == 128);
  CHECK(header.substr(0, 10) == std::string{"\x93NUMPY\x01\x00\x76\x00", 10});
  CHECK(header.substr(10).starts_with("{'descr': '<f4', 'fortran_order': False, 'shape': (3,), }"));
  CHECK(header.back() == '\n');
}

TEST_CASE("rows come in C order from a big-endian array in Fortran order") {
  std::vector<std::uint16_t> stored(24);
  for (int value = 0; value < 24; ++value) {
    stored[value / 6 + 4 * (value / 3 % 2) + 8 * (value % 3)] = value << 8;
  }
  const test::Scratch scratch;
  const std::string bytes = npy_bytes(DType::kUint16, {4, 2, 3}, stored);
  const NpyFile file{scratch.write("a", replaced(replaced(bytes, "False", "True "), "<", ">"))};
  std::vector<std::uint16_t> rows(12);
  std::vector<std::uint16_t> expected(12);
  std::iota(expected.begin(), expected.end(), 6);
  file.read_rows(1, writable_bytes_of(rows));
  CHECK(rows == expected);
}

TEST_CASE("a bad .npy file is refused") {
  const test::Scratch scratch;
  const auto refused = [&](const std::string& bytes, std::string_view words) {
    check_refusal([&] { NpyFile{scratch.write("a.npy", bytes)}; }, words);
  };
  const std::vector<float> values(6);
  const std::string good = npy_bytes(DType::kFloat32, {2, 3}, values);
  refused(good.substr(0, good.size() - 1), "cut short");
  refused(good + good, "too long");
  refused(good.substr(0, 40), "incomplete");
  refused("1,2,3\n", "not a .npy file");
  refused(replaced(good, "<f4", "<U4"), "no plain number");
  refused(npy_bytes(DType::kFloat32, {1ULL << 50, 3}, values), "cut short");
  refused(npy_bytes(DType::kFloat32, {1ULL << 62, 1ULL << 62}, values), "damaged");
  check_refusal([&] { NpyFile{scratch / "missing.npy"}; }, "missing.npy");
}

TEST_CASE("a .npy header with a changed byte is refused, or still describes the file") {
  const test::Scratch scratch;
  const std::string good = npy_bytes(DType::kInt16, {2, 3}, std::vector<std::int16_t>(6));
  Random random{1};
  for (int round = 0; round < 500; ++round) {
    std::string bytes = good;
    bytes[random.below(72)] = static_cast<char>(random.next());
    try {
      const NpyFile file{scratch.write("a.npy", bytes)};
      CHECK(file.rows() * file.row().bytes() == 12);
    } catch (const InputError& error) {
      CHECK(std::string_view{error.what()}.find("a.npy") != std::string_view::npos);
    }
  }
}

TEST_CASE("a staged folder appears whole, and replaces only what is ours") {
  const test::Scratch scratch;
  const Path out = scratch / "out";
  const auto is_ours = [](const Path& entry) { return entry.filename() == "data"; };
  const auto make = [&](bool overwrite, std::string_view text) {
    Staging staging{out, {overwrite, is_ours}};
    publish_text(staging.result() / "data", text);
    staging.publish();
  };
  {
    const Staging abandoned{out, {false, is_ours}};
    check_refusal([&] { make(false, "rival"); }, "another job");
  }
  CHECK(std::filesystem::is_empty(scratch.path()));
  make(false, "first");
  check_refusal([&] { make(false, "second"); }, "--overwrite");
  make(true, "third");
  scratch.write("out/thesis.tex", "precious");
  check_refusal([&] { make(true, "fourth"); }, "thesis.tex");
  CHECK(read_text(out / "data") == "third");
}

TEST_CASE("a file summed while it is written, in any pieces, has the sum of one that is read") {
  const test::Scratch scratch;
  Random random{1};
  for (int round = 0; round < 20; ++round) {
    std::vector<std::byte> bytes(random.below(400'000) + 1);
    for (std::byte& byte : bytes) byte = static_cast<std::byte>(random.next());
    const File file = File::create(scratch / "file");
    FileSummer summer{file};
    for (std::size_t at = 0; at < bytes.size();) {
      const bool is_streamed = random.below(4) != 0;
      FileSummer::Stream stream{summer, at};
      for (int pieces = 0; pieces < 5; ++pieces) {
        const std::size_t size = std::min(bytes.size() - at, random.below(2 << random.below(16)));
        const auto piece = std::span{bytes}.subspan(at, size);
        is_streamed ? stream.append(piece) : file.write_at(at, piece);
        at += size;
      }
    }
    const FileSum written = summer.finish();
    CHECK(written == sum_of(file.path()));
    const std::size_t place = random.below(bytes.size());
    bytes[place] ^= std::byte{1};
    file.write_at(0, bytes);
    CHECK(written != sum_of(file.path()));
  }
}

}  // namespace farhop::io
