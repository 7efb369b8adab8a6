// Reading shards. The manifest says where each dataset's bytes lie, so they are read by any number
// of threads straight into place, and the HDF5 library never parses a file that may be damaged.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "farhop/shard/manifest.hpp"

namespace farhop::shard {

// Every file starts with a label of this size, in HDF5's user block, that names its set.
inline constexpr std::uint64_t kLabelBytes = 512;
std::string file_label(std::uint64_t set_id);

// The checksum of the bytes of a file that lie outside all pieces.
std::uint64_t frame_checksum(const io::File& file, const Catalog& catalog);

// Refuses a file that is missing, of another size or set, or changed outside its pieces.
void check_file(const io::Path& folder, const std::string& name, const Catalog& catalog,
                std::uint64_t set_id);
// Fills `out`, which has the piece's size, and refuses bytes that don't match their checksum.
void read_piece(const io::Path& folder, const Piece& piece, std::span<std::byte> out);
// Checks every byte of every file, in little memory.
void verify(const io::Path& folder, const Catalog& catalog, std::uint64_t set_id, int threads);

[[noreturn]] void reject_damaged(const io::Path& file, std::string_view symptom);

}  // namespace farhop::shard
