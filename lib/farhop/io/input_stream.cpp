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

InputStream::InputStream(const Path& path)
    : file_{File::open(path)}, streams_{std::make_unique<Streams>()} {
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

int InputStream::peek() {
  return checked(path(), [this] { return streams_->plain.peek(); });
}

std::size_t InputStream::read(std::span<std::byte> out) {
  return checked(path(), [&] {
    return streams_->plain.read(reinterpret_cast<char*>(out.data()), std::ssize(out)).gcount();
  });
}

}  // namespace farhop::io
