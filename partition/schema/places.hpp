// Messages about a schema start with the place in it, and offer its keys as cures.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "farhop/core/fail.hpp"
#include "partition/messages.hpp"
#include "partition/schema/schema.hpp"

namespace farhop::partition {

// A refusal that has its place already.
class PlacedError : public InputError {
 public:
  using InputError::InputError;
};

template <class... Args>
[[noreturn]] void reject_at(const Place& place, fmt::format_string<Args...> format,
                            Args&&... args) {
  throw PlacedError{fmt::format("{}: {}", place, fmt::format(format, std::forward<Args>(args)...))};
}

// The readers of files name flags as cures. This turns "Pass --header x=yes" into "Set header =
// true".
std::string in_schema_words(std::string_view message);

// Runs a reader, and gives its refusal the place and the schema's words.
template <class Read>
decltype(auto) at_place(const Place& place, Read read) {
  try {
    return read();
  } catch (const PlacedError&) {
    throw;
  } catch (const InputError& error) {
    const std::string message = in_schema_words(error.what());
    // A dataset's folder has no schema file, and its places are the files themselves.
    if (message.starts_with(place)) throw PlacedError{message};
    reject_at(place, "{}", message);
  }
}

// For such a reader. Its notes give way to the summary of each type.
Messages only_warnings(const Messages& say);

// "Did you mean 'x'? " if one of `known` is spelled nearly as `given`, and otherwise nothing.
std::string suggestion(std::string_view given, std::span<const std::string> known);

}  // namespace farhop::partition
