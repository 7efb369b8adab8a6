#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>

namespace farhop::partition {

// The element that a loop at keys[at] will soon come to.
template <class Keys>
decltype(auto) coming(const Keys& keys, std::size_t at) {
  constexpr std::size_t kAhead = 128;
  return keys[std::min<std::size_t>(at + kAhead, keys.size() - 1)];
}

// For a loop that is at keys[at], and looks each key up in a table too large for the caches: asks
// for an entry that it will soon need. As in prefetch_row, it goes to the second level of cache.
template <class Table, class Keys, class IndexOf = std::identity>
void look_ahead(const Table& table, const Keys& keys, std::size_t at, IndexOf index_of = {}) {
  __builtin_prefetch(&table[std::invoke(index_of, coming(keys, at))], 0, 2);
}

}  // namespace farhop::partition
