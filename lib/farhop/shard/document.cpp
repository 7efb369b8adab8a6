#include "farhop/shard/document.hpp"

#include <nlohmann/json.hpp>

#include "farhop/core/fail.hpp"
#include "farhop/core/hash.hpp"
#include "farhop/shard/reader.hpp"

namespace farhop::shard {
namespace {

Json describe(const Array& array) {
  Json pieces = Json::array();
  for (const Piece& piece : array.pieces) {
    pieces.push_back({{"file", piece.file},
                      {"offset", piece.offset},
                      {"rows", piece.rows},
                      {"checksum", to_hex(piece.checksum)}});
  }
  return {{"dtype", name_of(array.row.dtype)}, {"row_shape", array.row.shape}, {"pieces", pieces}};
}

Array parse_array(const Json& json, const Catalog& catalog) {
  Array array{.row = {dtype_named(json.at("dtype").get<std::string>()).value(),
                      json.at("row_shape").get<std::vector<std::uint64_t>>()}};
  for (const Json& entry : json.at("pieces")) {
    const Piece& piece = array.pieces.emplace_back(Piece{
        entry.at("file"), entry.at("offset"), entry.at("rows"), from_hex(entry.at("checksum"))});
    if (piece.offset + static_cast<__uint128_t>(piece.rows) * array.row.bytes() >
        catalog.files.at(piece.file).bytes) {
      throw std::out_of_range{"an array runs past the end of " + piece.file};
    }
  }
  return array;
}

Catalog parse_catalog(const Json& json) {
  Catalog catalog;
  for (const auto& [name, file] : json.at("files").items()) {
    if (name.find('/') != std::string::npos) throw std::out_of_range{"it lists the path " + name};
    catalog.files[name] = {file.at("bytes"), from_hex(file.at("frame_checksum"))};
  }
  for (const auto& [name, array] : json.at("arrays").items()) {
    catalog.arrays[name] = parse_array(array, catalog);
  }
  return catalog;
}

}  // namespace

std::string to_hex(std::uint64_t value) { return fmt::format("{:016x}", value); }

std::uint64_t from_hex(const Json& text) {
  return std::stoull(text.get<std::string>(), nullptr, 16);
}

std::string write_document(std::string_view format, Json fields, const Catalog& catalog) {
  fields["format"] = format;
  fields["format_version"] = kFormatVersion;
  fields["arrays"] = fields["files"] = Json::object();
  for (const auto& [name, array] : catalog.arrays) fields["arrays"][name] = describe(array);
  for (const auto& [name, file] : catalog.files) {
    fields["files"][name] = {{"bytes", file.bytes},
                             {"frame_checksum", to_hex(file.frame_checksum)}};
  }
  fields["checksum"] = to_hex(checksum(fields.dump()));
  return fields.dump(1) + "\n";
}

Catalog read_document(std::string_view format, std::string_view text, const io::Path& source,
                      const std::function<void(const Json&)>& read_fields) {
  try {
    Json json = Json::parse(text);
    if (json.at("format") != format)
      reject("{} is not a file of {}. Check the path.", source, format);
    if (const std::int64_t version = json.at("format_version"); version > kFormatVersion) {
      reject("{} has format version {}, and this farhop reads up to {}. Use a newer farhop.",
             source, version, kFormatVersion);
    }
    const std::string sum = json.at("checksum");
    json.erase("checksum");
    if (sum != to_hex(checksum(json.dump()))) reject_damaged(source, "its checksum does not match");
    read_fields(json);
    return parse_catalog(json);
  } catch (const Error&) {
    throw;
  } catch (const std::exception& error) {
    reject_damaged(source, error.what());
  }
}

}  // namespace farhop::shard
