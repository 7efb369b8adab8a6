#pragma once

#include "farhop/model/dataflow.hpp"

namespace farhop::model {

// Makes one product of sums of products, and of any scale and shift that follows. A layer that adds
// up its relations is then a product with [reduced 1 | reduced 2 | ... | own row], whose last
// matrix is the sum of their root weights.
void fuse_products(Dataflow& flow);

}  // namespace farhop::model
