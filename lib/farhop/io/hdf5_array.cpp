// A dataset of a user's HDF5 file, which may be chunked, compressed or of either byte order.
#include <algorithm>
#include <array>

#include "farhop/core/fail.hpp"
#include "farhop/io/arrays.hpp"
#include "farhop/io/field.hpp"
#include "farhop/io/hdf5_handle.hpp"
#include "farhop/io/scratch_array.hpp"

namespace farhop::io {
namespace {

constexpr std::uint64_t kBlockBytes = 8 << 20;

std::vector<std::string> datasets_in(const Hdf5Session& session, hid_t file) {
  std::vector<std::string> names;
  const auto add = [](hid_t group, const char* name, const H5L_info_t* link, void* list) -> herr_t {
    const hid_t dataset = link->type == H5L_TYPE_EXTERNAL ? -1 : H5Dopen2(group, name, H5P_DEFAULT);
    if (dataset < 0) return 0;
    static_cast<std::vector<std::string>*>(list)->push_back(std::string{"/"} + name);
    return H5Dclose(dataset);
  };
  session.check(H5Lvisit(file, H5_INDEX_NAME, H5_ITER_INC, add, &names));
  return names;
}

DType dtype_of(hid_t type, const Path& name) {
  const H5T_class_t kind = H5Tget_class(type);
  const std::size_t bits = 8 * H5Tget_size(type);
  if (kind == H5T_ENUM && bits == 8 && H5Tget_member_index(type, "TRUE") >= 0) return DType::kBool;
  std::optional<DType> dtype;
  if (kind == H5T_INTEGER) {
    dtype = dtype_named(fmt::format("{}int{}", H5Tget_sign(type) == H5T_SGN_NONE ? "u" : "", bits));
  } else if (kind == H5T_FLOAT) {
    const bool is_bfloat = bits == 16 && H5Tget_ebias(type) == 127;
    dtype = is_bfloat ? DType::kBfloat16 : dtype_named(fmt::format("float{}", bits));
  }
  if (!dtype) {
    reject("{} holds text, records or another type that is no plain number. Save numbers.", name);
  }
  return *dtype;
}

NpyLayout layout_of(const Hdf5Session& session, hid_t dataset, hid_t space, const Path& name) {
  std::vector<hsize_t> extents(session.check(H5Sget_simple_extent_ndims(space)));
  if (extents.empty()) reject("{} holds a single value. Save an array.", name);
  session.check(H5Sget_simple_extent_dims(space, extents.data(), nullptr));
  NpyLayout layout{.dtype = dtype_of(Hdf5Handle{session, H5Dget_type(dataset)}, name),
                   .shape = {extents.begin(), extents.end()},
                   .count = 1};
  for (const std::uint64_t extent : layout.shape) {
    if (__builtin_mul_overflow(layout.count, extent, &layout.count)) {
      reject("{} claims the impossible shape {}. Save it again.", name, shape_text(layout.shape));
    }
  }
  H5D_space_status_t status{};
  session.check(H5Dget_space_status(dataset, &status));
  if (layout.count != 0 && status == H5D_SPACE_STATUS_NOT_ALLOCATED) {
    reject("{} claims the shape {}, but no value was written to it. Save it again.", name,
           shape_text(layout.shape));
  }
  return layout;
}

void refuse_missing_filter(const Hdf5Session& session, hid_t dataset, const Path& name) {
  const Hdf5Handle properties{session, H5Dget_create_plist(dataset)};
  for (int i = 0; i < H5Pget_nfilters(properties); ++i) {
    std::array<char, 64> label{};
    const H5Z_filter_t filter = H5Pget_filter2(properties, i, nullptr, nullptr, nullptr,
                                               label.size() - 1, label.data(), nullptr);
    if (filter < 0 || H5Zfilter_avail(filter) > 0) continue;
    reject(
        "{} is compressed by the HDF5 filter {} (number {}), which is not installed.\n"
        "Save it again with compression='gzip', or set HDF5_PLUGIN_PATH to the filter's folder.",
        name, shown(label.data()), filter);
  }
}

}  // namespace

NpyFile unpack_hdf5(const Path& path, const ArrayRequest& request) {
  const Hdf5Session session{path, Hdf5Session::kReading};
  const Hdf5Handle file{session, H5Fopen(path.c_str(), H5F_ACC_RDONLY, unlocked_access(session))};
  const std::string key = choose_key(path, datasets_in(session, file), request);
  const Path name = fmt::format("{}:{}", path, key);
  const Hdf5Handle dataset{session, H5Dopen2(file, key.c_str(), H5P_DEFAULT)};
  const Hdf5Handle space{session, H5Dget_space(dataset)};
  const NpyLayout layout = layout_of(session, dataset, space, name);
  ScratchArray array{request.scratch};
  array.check_room(name, layout);

  // Each block is the largest box that continues the values in C order: edge_index has long rows.
  const std::size_t rank = layout.shape.size();
  std::vector<hsize_t> start(rank);
  std::vector<hsize_t> box(rank);
  Buffer<std::byte> block;
  for (std::uint64_t done = 0; done < layout.count;) {
    hsize_t values = 1;
    bool whole = true;
    for (std::uint64_t axis = rank, rest = done; axis-- > 0; rest /= layout.shape[axis]) {
      start[axis] = rest % layout.shape[axis];
      const std::uint64_t room = whole ? kBlockBytes / size_of(layout.dtype) / values : 1;
      box[axis] = std::min<std::uint64_t>(room, layout.shape[axis] - start[axis]);
      whole = whole && box[axis] == layout.shape[axis];
      values *= box[axis];
    }
    block.resize(values * size_of(layout.dtype));
    session.check(
        H5Sselect_hyperslab(space, H5S_SELECT_SET, start.data(), nullptr, box.data(), nullptr));
    const Hdf5Handle in_memory{session,
                               H5Screate_simple(static_cast<int>(rank), box.data(), nullptr)};
    try {
      session.check(H5Dread(dataset, hdf5_type(session, layout.dtype), in_memory, space,
                            H5P_DEFAULT, block.data()));
    } catch (const InputError&) {
      refuse_missing_filter(session, dataset, name);
      throw;
    }
    array.append(block);
    done += values;
  }
  return std::move(array).finish(name, layout);
}

}  // namespace farhop::io
