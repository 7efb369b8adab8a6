#include "farhop/engine/walk_ids.hpp"

#include <algorithm>

namespace farhop::engine {
namespace {

void put(IntegerIds& out, std::size_t place, std::int64_t id) { out[place] = id; }
void put(TextIds& out, std::size_t place, std::int64_t id) { out[place] = std::to_string(id); }
void put(TextIds& out, std::size_t place, std::string& id) { out[place] = std::move(id); }
void put(IntegerIds& /*out*/, std::size_t /*place*/, std::string& /*id*/) {
  throw std::logic_error{"a text id among integers"};
}

}  // namespace

WalkIds::WalkIds(const store::Store& store, const sample::AllOptions& options)
    : width_{static_cast<std::size_t>(options.walk.length) + 1} {
  const std::vector legs = sample::legs_of(store.manifest(), options.sampling, options.walk);
  for (const sample::Leg& leg : legs) maps_.push_back(&store.ids(leg.from));
  if (legs.back().to != legs.front().from) maps_.push_back(&store.ids(legs.back().to));
  maps_.resize(std::min(maps_.size(), width_));
  is_text_ = std::ranges::any_of(maps_, &store::IdMap::is_text);
}

UserIds WalkIds::of(const sample::PackedWalks& walks) const {
  const std::size_t count = walks.nodes.size();
  UserIds all = is_text_ ? UserIds{TextIds(count)} : UserIds{IntegerIds(count)};
  for (std::size_t map = 0; map < maps_.size(); ++map) {
    std::vector<std::size_t> places;
    std::vector<NodeId> nodes;
    for (std::size_t walk = 0; walk + 1 < walks.offsets.size(); ++walk) {
      for (auto at = walks.offsets[walk] + map; at < walks.offsets[walk + 1]; at += maps_.size()) {
        places.push_back(at);
        nodes.push_back(walks.nodes[at]);
      }
    }
    UserIds found = maps_[map]->ids_of(nodes);
    std::visit(
        [&](auto& out, auto& ids) {
          for (std::size_t i = 0; i < ids.size(); ++i) put(out, places[i], ids[i]);
        },
        all, found);
  }
  return all;
}

TextIds WalkIds::texts_of(std::span<const std::int64_t> rows) const {
  std::vector<NodeId> nodes(rows.size());
  std::ranges::replace_copy(rows, nodes.begin(), kDeadEnd, std::int64_t{kNoNode});
  TextIds packed =
      std::get<TextIds>(of({nodes, {.length = static_cast<std::int64_t>(width_) - 1}}));
  TextIds texts(rows.size());
  for (std::size_t i = 0, next = 0; i < rows.size(); ++i) {
    if (rows[i] != kDeadEnd) texts[i] = std::move(packed[next++]);
  }
  return texts;
}

}  // namespace farhop::engine
