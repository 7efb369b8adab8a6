// Models, manifests, options and requests.
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <sstream>

#include "farhop/core/hash.hpp"
#include "farhop/io/safetensors.hpp"
#include "farhop/io/settings.hpp"
#include "farhop/model/description.hpp"
#include "farhop/model/model.hpp"
#include "farhop/sample/options.hpp"
#include "farhop/serve/request.hpp"
#include "farhop/shard/document.hpp"
#include "farhop/shard/saved.hpp"
#include "fuzz/targets.hpp"
#include "support/untyped.hpp"

namespace farhop::fuzz {
namespace {

using Json = nlohmann::json;

std::string safetensors(const std::string& header, const std::string& data) {
  const std::uint64_t length = header.size();
  return std::string(reinterpret_cast<const char*>(&length), sizeof length) + header + data;
}

std::string read_safetensors(std::string_view bytes) {
  const io::Safetensors file{as_file(bytes)};
  std::string text = file.metadata("note");
  std::uint64_t total = 0;
  for (const auto& [name, tensor] : file.tensors()) {
    total += tensor.bytes;
    require(total < bytes.size() && tensor.offset + tensor.bytes <= bytes.size(),
            "the tensors lie within the file");
    const std::vector<float> values = file.read_floats(tensor);
    require(values.size() == RowType{tensor.dtype, tensor.shape}.width(), "values fit the shape");
    text += fmt::format("; {} {} {}", name, tensor.shape, values);
  }
  return text;
}

// A file of zeros, from a key and a shape on each line. A mutation of a real file would seldom get
// past the check of its offsets.
std::string state_dict(std::string_view lines, Json header) {
  constexpr std::uint64_t kMostBytes = 1 << 16;
  std::uint64_t end = 0;
  while (!lines.empty()) {
    std::istringstream words{take_line(lines)};
    std::string key;
    words >> key;
    std::vector<std::uint64_t> shape;
    for (std::uint64_t extent = 0; words >> extent;) shape.push_back(extent);
    const std::uint64_t bytes = RowType{DType::kFloat32, shape}.bytes();
    if (key.empty() || header.contains(key) || bytes > kMostBytes) continue;
    header[key] = {{"dtype", "F32"}, {"shape", shape}, {"data_offsets", {end, end + bytes}}};
    end += bytes;
  }
  return safetensors(header.dump(-1, ' ', false, Json::error_handler_t::replace),
                     std::string(end, '\0'));
}

// The first line lists the layers: in the file if that has an example, or else as --layers.
std::string read_model(std::string_view bytes) {
  std::string layers = take_line(bytes);
  if (!layers.empty()) {
    const model::Description items = model::parse_description(layers, "the list");
    require(unless_refused([&] { return model::parse_description(to_text(items), ""); }) == items,
            "a description reads back as it prints");
  }
  Json header = Json::object();
  if (bytes.find("farhop/output") != std::string_view::npos) {
    header["__metadata__"]["farhop.layers"] = std::exchange(layers, "");
  }
  const model::Model loaded{as_file(state_dict(bytes, header)), {.layers = layers}};
  require(loaded.input_width() > 0 && loaded.output_width() > 0 && loaded.hops() > 0,
          "a model has inputs, outputs and hops");
  return loaded.description().substr(0, loaded.description().find(';'));
}

// With the right checksum, which no mutation would find.
std::string sealed(std::string_view text) {
  Json json = Json::parse(text, nullptr, /*allow_exceptions=*/false);
  if (!json.is_object() || json.contains("checksum")) return std::string{text};
  json["checksum"] = shard::to_hex(checksum(json.dump()));
  return json.dump();
}

std::string arrays_of(const shard::Manifest& manifest, const shard::Catalog& catalog,
                      const Json& json) {
  for (const auto& [name, array] : catalog.arrays) {
    const Json& given = json.at("arrays").at(name);
    require(given.at("row_shape").dump() == Json(array.row.shape).dump(), "shapes are as written");
    double row_bytes = size_of(array.row.dtype);
    for (const std::uint64_t extent : array.row.shape) row_bytes *= extent;
    require(row_bytes > 0 && row_bytes <= 0x1p64, "a row has a size");
    for (const shard::Piece& piece : array.pieces) {
      require(piece.offset + static_cast<__uint128_t>(piece.rows) * array.row.bytes() <=
                  catalog.files.at(piece.file).bytes,
              "pieces lie within their files");
    }
  }
  std::string text = fmt::format("{} arrays", catalog.arrays.size());
  for (const shard::TensorInfo& tensor : manifest.tensors_in(catalog)) {
    text += fmt::format(", {} {} {}", tensor.name, name_of(tensor.row.dtype), tensor.row.shape);
    text += describe(catalog.arrays.at(manifest.array_of(tensor)).encodings);
  }
  return text;
}

// A shard set's manifest, or the index of the tensors that were saved beside one.
std::string read_manifest(std::string_view bytes) {
  const std::string text = sealed(bytes);
  if (bytes.find("farhop tensors") != std::string_view::npos) {
    shard::Manifest set = shard::untyped_manifest(std::vector<shard::Part>{{3, 0}});
    set.set_id = 1;
    const shard::Catalog saved = shard::parse_saved(text, "graph", set);
    return arrays_of(set, saved, Json::parse(text));
  }
  const shard::Manifest manifest = shard::parse_manifest(text, "manifest.json");
  const std::string printed = to_text(manifest);
  require(unless_refused([&] { return to_text(shard::parse_manifest(printed, "")); }) == printed,
          "a manifest reads back as it prints");
  const Json given = Json::parse(text);
  const Json kept = Json::parse(printed);
  for (const char* key : {"first_edge", "cut_edges", "first_id"}) {
    if (!kept.contains(key)) continue;
    require(given.at(key).dump() == kept.at(key).dump(), "numbers are as written");
  }
  return fmt::format("{} nodes from {}, {} edges, {}", manifest.nodes(),
                     manifest.node_types[0].first_id, manifest.edges(),
                     arrays_of(manifest, manifest.catalog, given));
}

std::string without_checksum(const std::string& document) {
  Json json = Json::parse(document);
  json.erase("checksum");
  return json.dump();
}

std::vector<Sample> manifest_samples() {
  const auto array = [](RowType row, std::uint64_t rows) {
    return shard::Array{std::move(row), {{"a.h5", 64, rows}}};
  };
  const shard::Catalog tensors{
      {{test::kNodes.tensor_array("x"), array({DType::kFloat16, {4, 2}}, 3)}}, {{"a.h5", {4096}}}};
  shard::Manifest manifest =
      shard::untyped_manifest(std::vector<shard::Part>{{3, 2}}, shard::IdKind::kDense, -5);
  manifest.set_id = 1;
  manifest.catalog = tensors;
  manifest.catalog.arrays.insert(
      {{test::kEdges.array(shard::kInOffsets), array({DType::kUint64}, 4)},
       {test::kEdges.array(shard::kInEdges), array({DType::kUint32, {2}}, 2)},
       {test::kNodes.array(shard::kInputOrder), array({DType::kUint32}, 3)},
       {test::kNodes.array(shard::kIds), array({DType::kInt64}, 3)}});
  const std::string saved =
      shard::write_document("farhop tensors", shard::kUntypedFormat, {{"set_id", "1"}}, tensors);
  return {
      {without_checksum(to_text(manifest)), "3 nodes from -5, 2 edges, 5 arrays, x float16 [4, 2]"},
      {without_checksum(saved), "1 arrays, x float16 [4, 2]"}};
}

std::vector<Sample> typed_manifest_samples() {
  using shard::Domain;
  shard::Manifest manifest{
      {.node_types = {{{Domain::kNodes, "a", {3}}}, {{Domain::kNodes, "b", {0}}}},
       .edge_types = {{{Domain::kEdges, "a__r__b", {0}}, "r", 0, 1, 1, 2},
                      {{Domain::kEdges, "b__v__a", {0}}, "v", 1, 0, 0, 2}},
       .is_typed = true}};
  manifest.catalog.files["a.h5"] = {4096};
  const auto add = [&](const std::string& name, RowType row, std::uint64_t rows) -> shard::Array& {
    return manifest.catalog.arrays[name] = {std::move(row), {{"a.h5", 64, rows}}};
  };
  for (const shard::NodeType& type : manifest.node_types) {
    add(type.array(shard::kInputOrder), {DType::kUint32}, type.count());
    add(type.array(shard::kIds), {DType::kInt64}, type.count());
  }
  for (const shard::EdgeType& type : manifest.edge_types) {
    add(type.array(shard::kInOffsets), {DType::kUint64},
        manifest.node_types[type.target].count() + 1);
    add(type.array(shard::kInEdges), {DType::kUint32, {2}}, 0);
  }
  add("nodes/a/tensors/x", {DType::kFloat32, {3}}, 3).encodings = {
      {.kind = shard::Encoding::kMultiHot,
       .column = "w",
       .width = 2,
       .separator = "|",
       .categories = {"p", "q"}},
      {.kind = shard::Encoding::kStandardize,
       .column = "n",
       .fill = "0",
       .date = "",
       .means = {0.1},
       .deviations = {2}}};
  return {{without_checksum(to_text(manifest)),
           "3 nodes from 0, 0 edges, 9 arrays, x float32 [3]'w' (multi-hot, 2 categories), 'n' "
           "(dates, standardize, mean 0.1, deviation 2, fill '0')"}};
}

// The request reader builds no document, so one that is built in the usual way is its reference.
void compare(const serve::Request& request, const Json& json) {
  const auto field = [&](const char* name) { return json.value(name, Json{}); };
  require(json.is_object() && Json::parse(request.id) == field("id"), "the id is echoed");
  Json nodes = field("nodes");
  for (const Json& link : field("links")) {
    require(request.are_links && link.size() == 2, "a link is a pair");
    for (const Json& end : link) nodes.push_back(end);
  }
  const auto as_json = [](const auto& value) { return Json(value); };
  require(field("times").size() == (request.times ? request.times->size() : 0),
          "every time is kept");
  for (const auto& [name, value] : request.settings) {
    require(std::visit(as_json, value) == json.at(std::string{name}), "settings are as written");
  }
  require(nodes.size() == id_count(request.nodes), "every node is kept");
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    const Json id = std::visit([&](const auto& ids) { return Json(ids[i]); }, request.nodes);
    require(id == nodes[i] || (id.is_string() && Json::parse(id.get<std::string>()) == nodes[i]),
            "nodes are as written");
  }
  std::vector<float> values;
  for (const Json& row : field("rows")) {
    require(row.size() * request.rows == request.values.size(), "rows are equally long");
    for (const Json& value : row) values.push_back(static_cast<float>(value.get<double>()));
  }
  require(values == request.values && field("rows").size() == request.rows, "rows are as written");
  require(field("seed") == (request.seed ? Json(*request.seed) : Json{}), "the seed is as written");
  Json fanout = field("fanout");
  std::replace(fanout.begin(), fanout.end(), Json("all"), Json(-1));
  require(fanout == (request.fanout ? Json(*request.fanout) : Json{}), "hops are as written");
  Json fanout_of = field("fanout_of");
  for (Json& hops : fanout_of) std::replace(hops.begin(), hops.end(), Json("all"), Json(-1));
  require(fanout_of == (request.fanout_of ? Json(*request.fanout_of) : Json{}),
          "each type's hops are as written");
  require(field("metapath") == (request.metapath ? Json(*request.metapath) : Json{}),
          "the metapath is as written");
}

std::string read_request(std::string_view bytes) {
  const serve::Request request = serve::parse_request(bytes);
  require(Json::accept(request.id) && Json::accept(serve::json_string(request.error)),
          "the reply can be JSON");
  if (!request.error.empty()) throw InputError{request.error};
  compare(request, Json::parse(bytes));
  const Json nodes = std::visit([](const auto& ids) { return Json(ids); }, request.nodes);
  return fmt::format("{} op {} {} {}{}", request.id, static_cast<int>(request.op), nodes.dump(),
                     request.tensor, request.values);
}

// The first line is a fanout, and the rest a file for --config.
std::string read_options(std::string_view bytes) {
  const auto fanout =
      unless_refused([line = take_line(bytes)] { return sample::parse_fanout(line); });
  std::string text = fmt::to_string(fmt::join(fanout.value_or(std::vector<std::int64_t>{}), ","));
  require(!fanout || sample::parse_fanout(text) == fanout, "a fanout reads back as it prints");
  std::uint64_t last = 0;
  for (const auto& [line, name, value] : io::read_settings(as_file(bytes))) {
    require(std::exchange(last, line) < line, "settings are in order");
    require(name.find_first_of("=: _") == std::string::npos, "a name is a word");
    text += fmt::format("; {}={}", name, value);
  }
  if (!fanout) throw InputError{"the fanout is refused"};
  return text;
}

}  // namespace

std::vector<Target> document_targets() {
  return {
      {"safetensors",
       read_safetensors,
       {{safetensors(R"({"__metadata__":{"note":"hi"},)"
                     R"("a":{"dtype":"I8","shape":[2,1],"data_offsets":[2,4]},)"
                     R"("b":{"dtype":"BF16","shape":[],"data_offsets":[0,2]}})",
                     "\xc0\x3f\x07\xff"),
         "hi; a [2, 1] [7, -1]; b [] [1.5]"},
        {safetensors(R"({"e":{"dtype":"F32","shape":[0,3],"data_offsets":[0,0]}}  )", ""),
         "; e [0, 3] []"}}},
      {"model",
       read_model,
       {{"\nconvs.0.lin_l.weight 4 3\nconvs.0.lin_r.weight 4 3\nnorms.0.module.running_mean 4\n"
         "norms.0.module.running_var 4\nconvs.1.lin_l.weight 4 4\nlin.weight 2 8\n",
         "GraphSAGE, 3 → 4 → 4 → 2, mean, batch norm, ReLU, jumping knowledge by cat"},
        {"\nconvs.0.eps 1\nconvs.0.nn.lins.0.weight 4 3\nconvs.0.nn.lins.1.weight 2 4\n",
         "GIN, 3 → 2, sum, ReLU"},
        {"a:concat=true, elu:alpha=2, keep:h, b, n:kind=prelu, add:h, log_softmax\n"
         "a.att_src 1 2 2\na.att_dst 1 2 2\na.lin.weight 4 3\nb.lin.weight 4 4\nn.weight 1\n",
         "GAT + GCN, 3 → 4 → 4, 2 heads, ELU, symmetric normalisation, PReLU, residual, "
         "log-softmax"},
        {"a,layer_norm,b:aggr=max,cat:x\na.att 1 1 2\na.lin_l.weight 2 3\na.res.weight 2 3\n"
         "b.lin_l.weight 2 2\nfarhop/x 2 3\nfarhop/edge_index 2 1\nfarhop/output 2 5\n",
         "GATv2 + GraphSAGE, 3 → 2 → 2 → 5, 1 head, residual, layer norm, max, "
         "jumping knowledge by cat"}}},
      {"manifest", read_manifest, manifest_samples()},
      {"typed_manifest", read_manifest, typed_manifest_samples()},
      {"options",
       read_options,
       {{"[15, ALL]\n# remark\n--Batch_Size = 8 # small\nout: \"a #b\"\n",
         "15,-1; batch-size=8; out=a #b"},
        {"-1 0\nquiet\r\nseed\t'7'", "-1,0; quiet=; seed=7"}}},
      {"request",
       read_request,
       {{R"({"nodes":[1,-2],"fanout":[5,"all"],"seed":7})", "null op 0 [1,-2] []"},
        {R"({"nodes":[3],"node_type":"a","fanout_of":{"r":[5,"all"],"a__s__b":[]}})",
         "null op 0 [3] []"},
        {R"({"op":"walk","nodes":[3],"metapath":["r","rev_r"]})", "null op 6 [3] []"},
        {R"({"op":"sample","nodes":[1,"a",18446744073709551616],"seed":null,"id":1.50})",
         R"(1.50 op 1 ["1","a","18446744073709551616"] [])"},
        {R"({"op":"push","tensor":"h","nodes":[0,1],"rows":[[1,0.5],[2,-3]],"mode":"add"})",
         "null op 3 [0,1] h[1, 0.5, 2, -3]"},
        {R"({"op":"sample","links":[[1,2],[3,"a"]],"times":[5,0.5],"negatives":2,"exclude":"both"})",
         R"(null op 1 ["1","2","3","a"] [])"},
        {R"({"op":"walk","nodes":[4],"length":80,"q":0.25})", "null op 6 [4] []"},
        {R"({"id":{"a":[true,null],"b":"\n"},"op":"stats"})",
         R"({"a":[true,null],"b":"\n"} op 5 [] [])"}}},
  };
}

}  // namespace farhop::fuzz
