#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>

namespace farhop::partition {

// For a loop that is at keys[at], and looks each key up in a table too large for the caches: asks
// for an entry that it will soon need. As in prefetch_row, it goes to the second level of cache.
template <class Table, class Keys, class IndexOf = std::identity>
void look_ahead(const Table& table, const Keys& keys, std::size_t at, IndexOf index_of = {}) {
  constexpr std::size_t kAhead = 128;
  const std::size_t coming = std::min<std::size_t>(at + kAhead, keys.size() - 1);
  __builtin_prefetch(&table[std::invoke(index_of, keys[coming])], 0, 2);
}

}  // namespace farhop::partition
