#include "sdp/linalg/row_order_record.hpp"

#include <cstdint>
#include <vector>

namespace jaunt {

void save_row_order(Archive& archive, const DistributedSparseMatrix& a) {
  std::size_t row_count = a.get_global_row_count(), tile_size = a.get_tile_size();
  std::vector<std::int32_t> vertices = a.get_row_vertices();
  archive("row_count", row_count);
  archive("tile_size", tile_size);
  serialize_owned_values(archive, "row_vertices", vertices, row_count, a.get_communicator().is_root());
}

RowOrderSource load_row_order(Archive& archive, const Communicator& communicator) {
  std::size_t row_count = 0;
  if (!archive.serialize_if_stored("row_count", row_count)) return BreadthFirstOrder();
  StoredOrder order;
  archive("tile_size", order.tile_size);
  serialize_owned_values(archive, "row_vertices", order.vertices, row_count, communicator.is_root());
  return order;
}

}  // namespace jaunt
