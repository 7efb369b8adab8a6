// Messages name an option as its reader gives it: by its flag on a command line, and by its member
// in the library.
#pragma once

#include <map>
#include <string>
#include <string_view>

namespace farhop {

// From here on, messages are for users of the library.
void name_options_for_library();
// The same for users of Python, where these members have other names. Call it before any thread
// can make a message.
void name_options_for_python(std::map<std::string, std::string, std::less<>> keywords);

// For "gcn_norm" this is --gcn-norm or gcn_norm, and with a value --gcn-norm batch or
// gcn_norm = batch.
std::string option_name(std::string_view name, std::string_view value = {});
// For an option whose two names differ by more than that.
std::string flag_or_member(std::string_view flag, std::string_view member);

// "gcn-norm" for "gcn_norm".
std::string with_dashes(std::string_view name);

}  // namespace farhop
