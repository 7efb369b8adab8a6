#include "farhop/io/input_stream.hpp"

#include <boost/iostreams/device/file_descriptor.hpp>
#include <boost/iostreams/filter/gzip.hpp>
#include <boost/iostreams/filtering_stream.hpp>
#include <boost/iostreams/stream.hpp>

#include "farhop/core/fail.hpp"

namespace farhop::io {
namespace {

namespace bio = boost::iostreams;

constexpr int kGzipStart = 0x1f;
constexpr std::size_t kStartBytes = 4096;
constexpr std::streamsize kBufferBytes = 64 << 10;

template <class Read>
auto checked(const Path& path, Read read) {
  try {
    return read();
  } catch (const bio::gzip_error&) {
    reject("{} is a damaged or incomplete gzip file. Copy or make it again.", path);
  } catch (const std::ios_base::failure& error) {
    reject("cannot read {}: {}.", path, error.what());
  }
}

}  // namespace

struct InputStream::Streams {
  bio::stream<bio::file_descriptor_source> raw;
  bio::filtering_istream plain;
};

InputStream::InputStream(const Path& path, Path folder)
    : file_{File::open(path)}, folder_{std::move(folder)}, streams_{std::make_unique<Streams>()} {
  auto& [raw, plain] = *streams_;
  raw.open(bio::file_descriptor_source{file_.descriptor(), bio::never_close_handle}, kBufferBytes);
  raw.exceptions(std::ios::badbit);
  if (checked(path, [this] { return streams_->raw.peek(); }) == kGzipStart) {
    plain.push(bio::gzip_decompressor{}, kBufferBytes);
  }
  plain.push(raw, kBufferBytes);
  plain.exceptions(std::ios::badbit);
}

InputStream::~InputStream() = default;

bool InputStream::is_gzip() const { return streams_->plain.size() > 1; }

bool InputStream::is_plain_file() const {
  return std::filesystem::is_regular_file(path()) && !is_gzip();
}

void InputStream::require_plain_file() const {
  if (is_plain_file()) return;
  reject("{} is gzipped or a pipe, but it is read out of order. Unpack it.", path());
}

std::string_view InputStream::start() {
  if (ahead_.empty()) {
    ahead_.resize(kStartBytes);
    ahead_.resize(read_stream(std::as_writable_bytes(std::span{ahead_})));
  }
  return ahead_;
}

std::size_t InputStream::read(std::span<std::byte> out) {
  const std::size_t known = ahead_.copy(reinterpret_cast<char*>(out.data()), out.size());
  ahead_.erase(0, known);
  return known + read_stream(out.subspan(known));
}

std::size_t InputStream::read_stream(std::span<std::byte> out) {
  return checked(path(), [&] {
    return streams_->plain.read(reinterpret_cast<char*>(out.data()), std::ssize(out)).gcount();
  });
}

}  // namespace farhop::io
