#include "farhop/io/hdf5_handle.hpp"

#include <cerrno>
#include <string>

#include "farhop/core/fail.hpp"

namespace farhop::io {
namespace {

std::recursive_mutex library_mutex;

Hdf5Handle short_float(const Hdf5Session& session, std::size_t exponent_bits) {
  const std::size_t mantissa_bits = 15 - exponent_bits;
  Hdf5Handle type{session, H5Tcopy(H5T_IEEE_F32LE)};
  session.check(H5Tset_fields(type, 15, mantissa_bits, exponent_bits, 0, mantissa_bits));
  session.check(H5Tset_size(type, 2));
  session.check(H5Tset_ebias(type, (std::size_t{1} << (exponent_bits - 1)) - 1));
  return type;
}

Hdf5Handle boolean(const Hdf5Session& session) {
  Hdf5Handle type{session, H5Tenum_create(H5T_STD_I8LE)};
  const std::int8_t no = 0;
  const std::int8_t yes = 1;
  session.check(H5Tenum_insert(type, "FALSE", &no));
  session.check(H5Tenum_insert(type, "TRUE", &yes));
  return type;
}

}  // namespace

Hdf5Session::Hdf5Session(const Path& path, Purpose purpose)
    : lock_{library_mutex}, path_{path}, purpose_{purpose} {
  // The library's exit handler crashes on a file that a full disk kept it from closing.
  H5dont_atexit();
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  errno = 0;
}

void Hdf5Session::throw_last_error() const {
  if (purpose_ == kWriting && errno != 0) fail_to_write(path_);
  std::string cause;
  const auto keep_innermost = [](unsigned depth, const H5E_error2_t* error, void* text) -> herr_t {
    if (depth == 0) *static_cast<std::string*>(text) = error->desc;
    return 0;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_innermost, &cause);
  if (purpose_ == kWriting) fail("cannot write {}: {}.", path_, cause);
  reject("cannot read {} as HDF5: {}. Copy or make it again.", path_, cause);
}

Hdf5Handle::~Hdf5Handle() {
  const std::scoped_lock lock{library_mutex};
  if (id_ != H5I_INVALID_HID) H5Idec_ref(id_);
}

Hdf5Handle hdf5_type(const Hdf5Session& session, DType type) {
  if (type == DType::kBool) return boolean(session);
  if (type == DType::kFloat16) return short_float(session, 5);
  if (type == DType::kBfloat16) return short_float(session, 8);
  if (type == DType::kFloat32) return {session, H5Tcopy(H5T_IEEE_F32LE)};
  if (type == DType::kFloat64) return {session, H5Tcopy(H5T_IEEE_F64LE)};
  Hdf5Handle integer{session, H5Tcopy(is_signed_integer(type) ? H5T_STD_I64LE : H5T_STD_U64LE)};
  session.check(H5Tset_size(integer, size_of(type)));
  return integer;
}

Hdf5Handle hdf5_text_type(const Hdf5Session& session) {
  Hdf5Handle type{session, H5Tcopy(H5T_C_S1)};
  session.check(H5Tset_size(type, H5T_VARIABLE));
  session.check(H5Tset_cset(type, H5T_CSET_UTF8));
  return type;
}

Hdf5Handle unlocked_access(const Hdf5Session& session) {
  Hdf5Handle access{session, H5Pcreate(H5P_FILE_ACCESS)};
  session.check(H5Pset_file_locking(access, false, true));
  return access;
}

}  // namespace farhop::io
