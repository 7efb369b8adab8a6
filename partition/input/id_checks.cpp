#include "partition/input/id_checks.hpp"

#include <algorithm>
#include <cctype>

#include "farhop/io/field.hpp"
#include "farhop/io/nested_fields.hpp"
#include "farhop/io/source.hpp"
#include "partition/input/edge_input.hpp"

namespace farhop::partition {
namespace {

constexpr std::size_t kMostStrayWords = 3;

bool has_stray_marks(const std::string& id) {
  return std::ranges::count_if(id, io::opens_bracket) !=
             std::ranges::count_if(id, io::closes_bracket) ||
         (id.starts_with('<') != id.ends_with('>') && !io::plain_name(id).empty()) ||
         id.ends_with(':') || id.ends_with(',') || id.ends_with(';');
}

bool is_marker(const std::string& id) {
  const auto is_symbol = [](unsigned char c) { return std::ispunct(c) != 0; };
  return io::is_missing_number(id) || std::ranges::all_of(id, is_symbol);
}

// The id that is unlike the others, and seems to stand for none.
const std::string* marker_among(const TextIds& ids) {
  const auto is_word = [](const std::string& id) { return !io::is_number(id) || is_marker(id); };
  const std::size_t words = std::ranges::count_if(ids, is_word);
  if (words != 0 && words <= kMostStrayWords && 3 * words <= ids.size()) {
    return &*std::ranges::find_if(ids, is_word);
  }
  // Among codes of two letters, NA is Namibia or sodium.
  const bool are_codes =
      std::ranges::all_of(ids, [](const std::string& id) { return id.size() <= 2; });
  const auto marker = std::ranges::find_if(ids, [&](const std::string& id) {
    return is_marker(id) && !(are_codes && io::plain_name(id) == "na");
  });
  return marker != ids.end() ? &*marker : nullptr;
}

// Nothing if the edges can't be read again, or have another fault.
std::optional<NodeIds> ids_in_edges(const Options& options) {
  const EdgeSource& source = options.edges;
  const auto is_file = [](const io::Selection& file) {
    return std::filesystem::is_regular_file(file.path);
  };
  if (!std::ranges::all_of(io::select_files(source.path, source.more_paths), is_file))
    return std::nullopt;
  const auto scratch = std::make_shared<Scratch>();
  scratch->folder = options.scratch;
  EdgeList edges{scratch};
  IdMapper ids;
  std::vector<TensorInput> tensors;
  try {
    read_edges({source, ids, edges, tensors, options.scratch, 1, {}});
  } catch (const InputError&) {
    return std::nullopt;
  }
  return std::move(ids).finish(edges);
}

}  // namespace

void question_ids(const NodeIds& nodes, const io::Path& file, const Messages& say) {
  const auto warn_of_marker = [&](const std::string& id) {
    say.warn(fmt::format(
        "{}: {} is read as a node, but is unlike the other ids and may mark a missing one.\n"
        "If so, fill it in or remove its lines. If it is a header or a delimiter, pass --header "
        "yes or --dst-column.",
        file, io::shown(id)));
  };
  if (nodes.kind != shard::IdKind::kText) {
    if (nodes.count > 2 && nodes.integer(0) == -1) warn_of_marker("-1");
    return;
  }
  const TextIds& ids = nodes.texts;
  if (4 * std::ranges::count_if(ids, has_stray_marks) >= std::ssize(ids)) {
    const std::string& id = *std::ranges::find_if(ids, has_stray_marks);
    say.warn(fmt::format(
        "{}: ids such as {} seem to include the file's punctuation.\n{}", file, io::shown(id),
        id.ends_with(':') ? "If each row is a node and its neighbours, pass --format adjlist."
                          : "Remove it, or pass the right --delimiter."));
  } else if (const std::string* marker = marker_among(ids)) {
    warn_of_marker(*marker);
  }
}

std::string cure_for_outside_ids(const Options& options, const DeclaredNodes& nodes) {
  constexpr std::string_view kRule =
      "Without a column of ids, row i belongs to node i, or to node i + N with --first-id N.";
  const std::optional<NodeIds> ids = ids_in_edges(options);
  if (!ids || ids->kind == shard::IdKind::kText || ids->count == 0) return std::string{kRule};
  const std::int64_t least = ids->integer(0);
  const std::int64_t most = ids->integer(ids->count - 1);
  const std::string range = fmt::format("The ids in the edges run from {} to {}", least, most);
  const auto fits = [&](std::int64_t first) {
    return first <= least && static_cast<std::uint64_t>(most) - first < nodes.count;
  };
  if (fits(0)) return range + ": leave out --first-id.";
  if (fits(1)) return range + ". If the first row is node 1, pass --first-id 1.";
  if (static_cast<std::uint64_t>(most) - least + 1 == nodes.count) {
    return fmt::format("{0}. If the first row is node {1}, pass --first-id {1}.", range, least);
  }
  return range + ". Give the tensor a row for each, or save it as a table with a column of ids.";
}

}  // namespace farhop::partition
