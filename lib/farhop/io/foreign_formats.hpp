// Well-known formats that farhop doesn't read. Each is refused by name, with a way to convert it.
// These look only at InputStream::start().
#pragma once

#include "farhop/io/input_stream.hpp"

namespace farhop::io {

void refuse_foreign_binary(InputStream& input);
// Such as GraphML, which could otherwise pass for a table.
void refuse_foreign_text(InputStream& input);
// For a zip archive without arrays, by the name of a member.
void refuse_foreign_archive(const Path& path, std::string_view member);

}  // namespace farhop::io
