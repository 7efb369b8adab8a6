#include "partition/draft/keys.hpp"

#include <algorithm>
#include <optional>

#include "farhop/core/fail.hpp"
#include "farhop/io/columns.hpp"
#include "farhop/io/field.hpp"
#include "partition/draft/names.hpp"

namespace farhop::partition {
namespace {

using Guesses = std::span<const TableGuess>;

// A key may dangle, but one that mostly does refers to something else.
constexpr double kLeastShare = 0.5;

bool is_plain_id(const ColumnProfile& column) {
  return !column.name.empty() &&
         (key_stem(column.name).empty() ||
          (io::named_id_column({column.name}) && !io::may_number_rows(column.name)));
}

bool may_be_id(const TableProfile& table, const ColumnProfile& column) {
  return column.is_unique() || table.rows == 0;
}

// By a name that leaves no doubt.
void find_named_id(TableGuess& guess) {
  const TableProfile& table = *guess.table;
  for (const ColumnProfile& column : table.columns) {
    if (guess.id != nullptr || table.ends || !may_be_id(table, column)) continue;
    if (column.name.empty() || !are_one_noun(key_stem(column.name), table.name)) continue;
    if (!is_named_as_key(column.name) && &column != table.columns.data()) continue;
    guess.id = &column;
    guess.type = key_stem(column.name);
  }
  for (const ColumnProfile& column : table.columns) {
    if (table.ends || !may_be_id(table, column) || !is_plain_id(column)) continue;
    if (guess.id == nullptr || !is_named_as_key(guess.id->name)) guess.id = &column;
    return;
  }
}

// The first column, unless it refers to another table.
void find_first_id(TableGuess& guess, Guesses all) {
  const TableProfile& table = *guess.table;
  const ColumnProfile& first = table.columns.front();
  const auto keys = std::ranges::count_if(table.columns, is_named_as_key, &ColumnProfile::name);
  const bool is_of_another = std::ranges::any_of(all, [&](const TableGuess& other) {
    return other.id != nullptr && (are_one_noun(key_stem(first.name), other.table->name) ||
                                   key_stem(first.name) == other.type);
  });
  const bool is_pair = keys == 2 && table.columns.size() <= 2;
  if (guess.id != nullptr || table.ends || !first.is_unique() || is_of_another || is_pair) return;
  if (!table.has_header && table.columns.size() == 2) return;
  guess.id = &first;
  if (is_named_as_key(first.name)) guess.type = key_stem(first.name);
}

// A table "users" with the column "id" holds what others call user_id.
std::string type_of(const TableProfile& table, Guesses all) {
  for (const TableGuess& other : all) {
    for (const ColumnProfile& column : other.table->columns) {
      if (!column.name.empty() && are_one_noun(key_stem(column.name), table.name))
        return key_stem(column.name);
    }
  }
  return table.name;
}

bool has_all(const TableGuess& nodes, const ColumnProfile& column) {
  return nodes.id != nullptr && nodes.id != &column && nodes.id->kind == column.kind &&
         column.share_in(*nodes.id) == 1;
}

KeyGuess key_to(const TableGuess& nodes, const ColumnProfile& column, const std::string& reason) {
  const bool dangles =
      nodes.table->is_whole && column.filled != 0 && column.share_in(*nodes.id) < 1;
  return {&column, nodes.type, reason, dangles};
}

std::optional<KeyGuess> key_by_name(const ColumnProfile& column, Guesses all) {
  const std::string stem = key_stem(column.name);
  const TableGuess* best = nullptr;
  for (const TableGuess& nodes : all) {
    if (nodes.id == nullptr || nodes.id == &column || column.name.empty()) continue;
    const bool is_named =
        are_one_noun(stem, nodes.type) || are_one_noun(stem, nodes.table->name) ||
        (!is_plain_id(column) && io::plain_name(column.name) == io::plain_name(nodes.id->name)) ||
        (is_named_as_key(column.name) &&
         (stem.ends_with("_" + nodes.type) || stem.starts_with(nodes.type + "_")));
    const bool fits =
        !nodes.table->is_whole || column.filled == 0 || column.share_in(*nodes.id) >= kLeastShare;
    if (is_named && fits && (best == nullptr || nodes.type.size() > best->type.size()))
      best = &nodes;
  }
  if (best == nullptr) return std::nullopt;
  return key_to(*best, column, "by its name");
}

// Small integers are ids in many tables, so a name such as ReportsTo has to say which.
std::optional<KeyGuess> key_by_values(const ColumnProfile& column, const TableGuess& own,
                                      Guesses all) {
  const std::string& name = column.name;
  if (has_word(name, {"parent", "reports_to", "reportsto", "manager", "boss", "supervisor",
                      "reply_to", "previous", "next"}) &&
      has_all(own, column)) {
    return key_to(own, column, "as its values are ids of the same table");
  }
  const bool is_staff = has_word(
      name, {"rep", "supportrepid", "agent", "manager", "supervisor", "assignee", "seller"});
  const bool is_person =
      is_staff || has_word(name, {"by", "owner", "author", "creator", "buyer", "sender", "receiver",
                                  "recipient", "follower", "followee", "friend"});
  const TableGuess* best = nullptr;
  int best_score = 0;
  for (const TableGuess& nodes : all) {
    if (!has_all(nodes, column)) continue;
    const std::string& table = nodes.table->name;
    const bool holds_staff = has_word(table, {"employee", "staff"});
    const bool holds_people =
        has_word(table, {"user", "person", "people", "member", "account", "customer"});
    const int score = is_staff && holds_staff                                         ? 3
                      : is_person && (holds_staff || holds_people)                    ? 2
                      : column.kind == ColumnProfile::kWords && is_named_as_key(name) ? 1
                                                                                      : 0;
    if (score <= best_score) continue;
    best = &nodes;
    best_score = score;
  }
  if (best == nullptr) return std::nullopt;
  return key_to(*best, column, "only by its values and its meaning");
}

// Columns such as src and dst name the smallest table that has their ids.
void add_ends(TableGuess& guess, const ColumnProfile& source, const ColumnProfile& target,
              Guesses all) {
  const auto smallest_with = [&](std::initializer_list<const ColumnProfile*> columns) {
    const TableGuess* best = nullptr;
    for (const TableGuess& nodes : all) {
      const auto fits = [&](const ColumnProfile* column) {
        return has_all(nodes, *column) ||
               (nodes.id != nullptr && !nodes.table->is_whole && nodes.id->kind == column->kind);
      };
      if (!std::ranges::all_of(columns, fits)) continue;
      if (best == nullptr || nodes.table->rows < best->table->rows) best = &nodes;
    }
    return best;
  };
  const bool are_roles =
      guess.table->ends || source.name.empty() ||
      snake_case(source.name).substr(0, 4) == snake_case(target.name).substr(0, 4);
  std::vector<KeyGuess> ends;
  for (const ColumnProfile* column : {&source, &target}) {
    const auto known = std::ranges::find(guess.keys, column, &KeyGuess::column);
    const TableGuess* nodes = smallest_with({&source, &target});
    if (nodes == nullptr) nodes = smallest_with({column});
    if (const auto named = key_by_name(*column, all)) {
      ends.push_back(*named);
    } else if (are_roles && nodes != nullptr) {
      ends.push_back(key_to(*nodes, *column, "only by its values"));
    } else if (!are_roles && known != guess.keys.end()) {
      ends.push_back(*known);
    } else {
      ends.push_back(
          {column, are_roles ? "node" : snake_case(key_stem(column->name)), "by its place"});
    }
  }
  guess.keys = std::move(ends);
  guess.role = TableGuess::kEdges;
}

void find_keys(TableGuess& guess, Guesses all) {
  const TableProfile& table = *guess.table;
  for (const ColumnProfile& column : table.columns) {
    if (&column == guess.id || !(column.may_be_key() || column.kind == ColumnProfile::kEmpty))
      continue;
    std::optional<KeyGuess> key = key_by_name(column, all);
    if (!key) key = key_by_values(column, guess, all);
    // Ids that never come again, such as those of another system, join nothing.
    const bool joins = column.values.size() < column.filled ||
                       (guess.id == nullptr && table.columns.size() <= 3 && table.rows < 64);
    if (!key && is_named_as_key(column.name) && !is_plain_id(column) && joins) {
      key = {&column, key_stem(column.name), "by its name"};
    }
    if (key) guess.keys.push_back(*key);
  }
}

void find_role(TableGuess& guess, Guesses all) {
  const TableProfile& table = *guess.table;
  const std::vector<ColumnProfile>& columns = table.columns;
  if (guess.id != nullptr) return;
  if (table.ends) {
    const std::size_t first = columns.front().index;
    return add_ends(guess, columns[table.ends->source - first], columns[table.ends->target - first],
                    all);
  }
  if (guess.keys.size() == 2) {
    guess.role = TableGuess::kEdges;
  } else if (guess.keys.size() == 1 && guess.keys[0].column->is_unique() &&
             !guess.keys[0].has_unknown) {
    guess.role = TableGuess::kMoreColumns;
  } else if (guess.keys.empty() && columns.size() >= 2 && columns[0].may_be_key() &&
             columns[1].may_be_key() && !io::names_edge_value(columns[0].name) &&
             !io::names_edge_value(columns[1].name)) {
    add_ends(guess, columns[0], columns[1], all);
  }
}

// Such as labels.csv, whose ids are those of another table.
void join_to_other_table(TableGuess& guess, Guesses all) {
  if (guess.id == nullptr || !has_word(guess.table->name, {"label", "feature", "target"})) return;
  for (const TableGuess& nodes : all) {
    if (!has_all(nodes, *guess.id) || has_word(nodes.table->name, {"label", "target"})) continue;
    guess.keys = {key_to(nodes, *std::exchange(guess.id, nullptr), "only by its values")};
    guess.role = TableGuess::kMoreColumns;
    return;
  }
}

}  // namespace

bool TableGuess::is_key(const ColumnProfile& column) const {
  return &column == id || std::ranges::count(keys, &column, &KeyGuess::column) != 0;
}

std::vector<TableGuess> guess_keys(std::span<const TableProfile> tables) {
  std::vector<TableGuess> all;
  for (const TableProfile& table : tables) find_named_id(all.emplace_back(TableGuess{&table}));
  for (TableGuess& guess : all) find_first_id(guess, all);
  std::set<std::string> taken;
  for (TableGuess& guess : all) {
    if (guess.id == nullptr) continue;
    guess.type = unused_name(guess.type.empty() ? type_of(*guess.table, all) : guess.type, taken);
  }
  for (TableGuess& guess : all) join_to_other_table(guess, all);
  for (TableGuess& guess : all) {
    if (guess.role != TableGuess::kNodes) continue;
    find_keys(guess, all);
    find_role(guess, all);
    for (const KeyGuess& key : guess.keys) taken.insert(key.type);
  }
  for (TableGuess& guess : all) {
    if (guess.role == TableGuess::kNodes && guess.id == nullptr)
      guess.type = unused_name(guess.table->name, taken);
  }
  return all;
}

}  // namespace farhop::partition
