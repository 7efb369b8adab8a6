// Which columns of a text table hold a tensor's ids and its values.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "farhop/io/text_table.hpp"
#include "partition/messages.hpp"
#include "partition/options.hpp"

namespace farhop::partition {

struct TensorColumns {
  std::optional<std::size_t> id;
  std::vector<std::size_t> values;
};

// `picked` is what follows the colon in FILE:COLUMNS.
io::TableOptions tensor_table_options(const TensorSource& source, const std::string& picked);
// The table must have a row. Refuses one that leaves the choice in doubt.
TensorColumns choose_tensor_columns(const io::TextTable& table, const TensorSource& source,
                                    const std::string& picked);

// Watches the columns of a table of nodes that weren't taken as its ids, though they may be.
class IdSuspects {
 public:
  IdSuspects() = default;
  IdSuspects(const io::TextTable& table, const TensorColumns& columns, const TensorSource& source,
             bool values_were_picked);

  std::vector<std::size_t> columns() const;
  void see(const io::Fields& row);
  void report(const TensorSource& source, const Messages& say) const;

 private:
  struct Suspect {
    std::size_t column = 0;
    std::string label;
    bool named = false;  // like ids
    bool among_values = false;
    bool counts_up = true;
    std::uint64_t first = 0;
    std::uint64_t least = -1;
    std::uint64_t hashes = 0;  // their sum tells whether the ids are a range in some order
  };

  std::vector<Suspect> suspects_;
  std::uint64_t rows_ = 0;
};

}  // namespace farhop::partition
