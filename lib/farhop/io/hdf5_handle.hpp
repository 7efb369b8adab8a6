// What the HDF5 readers and writers of this folder share.
#pragma once

#include <hdf5.h>

#include <mutex>
#include <utility>

#include "farhop/core/dtype.hpp"
#include "farhop/io/file.hpp"

namespace farhop::io {

// Held around every use of the library. It names the file that errors are about.
class Hdf5Session {
 public:
  enum Purpose { kReading, kWriting };
  Hdf5Session(const Path& path, Purpose purpose);

  // Returns a call's result, or throws with the text of HDF5's error stack if it is negative.
  template <class Result>
  Result check(Result result) const {
    if (result < 0) throw_last_error();
    return result;
  }
  Hdf5Session(const Hdf5Session&) = delete;
  Hdf5Session& operator=(const Hdf5Session&) = delete;

 private:
  [[noreturn]] void throw_last_error() const;

  std::scoped_lock<std::recursive_mutex> lock_;
  const Path& path_;
  Purpose purpose_;
};

// Owns one hid_t of any kind.
class Hdf5Handle {
 public:
  Hdf5Handle(const Hdf5Session& session, hid_t id) : id_{session.check(id)} {}
  Hdf5Handle(Hdf5Handle&& other) noexcept : id_{other.release()} {}
  ~Hdf5Handle();

  operator hid_t() const { return id_; }
  hid_t release() { return std::exchange(id_, H5I_INVALID_HID); }

 private:
  hid_t id_;
};

// The types that h5py uses for the same NumPy types.
Hdf5Handle hdf5_type(const Hdf5Session& session, DType type);
Hdf5Handle hdf5_text_type(const Hdf5Session& session);
Hdf5Handle unlocked_access(const Hdf5Session& session);

}  // namespace farhop::io
