// What the chosen columns of a table hold, going by its first rows and the user's word.
#pragma once

#include "partition/input/tensor_columns.hpp"
#include "partition/messages.hpp"

namespace farhop::partition {

struct ValuePlan {
  enum Kind { kFeatures, kLabels, kOthers, kClassNames, kDates };

  Kind kind = kOthers;
  std::string date_format;
  // If each field is a list of numbers, their count and what parts them.
  std::size_t list_length = 0;
  char separator = ',';
  bool numbers_by_value = false;  // class names, if all are numbers: 9 comes before 10
};

ValuePlan plan_values(const io::TextTable& table, const TensorColumns& columns,
                      const TensorSource& source, const Messages& say);

// Refuses or warns of class names that seem to be something else, unless the user vouched for them.
void question_classes(std::span<const std::string> names, std::uint64_t rows,
                      const TensorSource& source, const Messages& say);

}  // namespace farhop::partition
