#pragma once

#include <stdexcept>

namespace farhop {

// Something went wrong that the input doesn't explain. The program exits with status 1.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Bad usage or bad input. The program exits with status 2.
class InputError : public Error {
 public:
  using Error::Error;
};

}  // namespace farhop
