// Arrays of numbers in a user's .npy, .npz or HDF5 file. All but a plain .npy file are unpacked
// into a scratch file, so that there is one way to read them.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "farhop/io/npy.hpp"

namespace farhop::io {

struct ArrayRequest {
  std::string key;  // of an archive's array, if the user gave one
  // Otherwise it is the only array, or the only one with such a name.
  std::span<const std::string_view> usual_keys;
  Path scratch;
};

// Whether the input is in one of these formats. Takes nothing from it.
bool holds_arrays(InputStream& input);
// Whether it is a zip archive that can be read out of order.
bool is_npz(InputStream& input);
NpyFile open_array(InputStream& input, const ArrayRequest& request);

// Has each file at `path`, which may be a folder or FILE:PART, read as what it is.
void read_arrays_or_tables(
    const Path& path, const std::function<void(const NpyFile&)>& read_array,
    const std::function<void(InputStream&, const std::string& part)>& read_table);

std::vector<std::string> npz_keys(const Path& path);
// The text of an array that holds one short word.
std::string npz_word(const Path& path, const std::string& key);

// What open_array is made of.
std::string choose_key(const Path& path, const std::vector<std::string>& keys,
                       const ArrayRequest& request);
NpyFile unpack_npy(const Path& name, const ReadBytes& read, const Path& scratch);
NpyFile unpack_npz(const Path& path, const ArrayRequest& request);
NpyFile unpack_hdf5(const Path& path, const ArrayRequest& request);

}  // namespace farhop::io
