#include "runtime/formats/ImageOrder.h"

#include "runtime/base/Slices.h"

namespace mote::io {

using runtime::ceilDiv;
using runtime::Snapshot;

/// By the rank that is to have them, the slice's cells in the image's order.
static std::map<int, std::vector<int64_t>> cellsToSend(std::span<const int64_t> shape, const Snapshot &slice,
                                                       const runtime::Slices &wanted) {
  std::map<int, std::vector<int64_t>> cells;
  const int64_t rows = wanted.length() / shape[0], end = slice.before + slice.count;
  for (int64_t row = 0; row < rows; ++row) {
    const int64_t start = fromImageOrder(shape.subspan(1), row);
    for (int64_t i = ceilDiv(std::max<int64_t>(slice.before - start, 0), rows); start + i * rows < end; ++i)
      cells[wanted.holderOf(row * shape[0] + i)].push_back(start + i * rows - slice.before);
  }
  return cells;
}

Snapshot toImageOrder(runtime::Ranks &ranks, std::span<const int64_t> shape, const Snapshot &slice) {
  const runtime::Slices present(ranks.startsOf(slice.count));
  const auto wanted = runtime::Slices::even(present.length(), ranks.size());
  const int own = ranks.rank();
  Snapshot image{wanted.size(own), {}, {}, wanted.begin(own), wanted.length() - wanted.end(own)};
  const std::map<int, std::vector<int64_t>> outgoing = cellsToSend(shape, slice, wanted);
  std::vector<int> senders(image.count);
  for (int64_t cell = 0; cell < image.count; ++cell)
    senders[cell] = present.holderOf(fromImageOrder(shape, image.before + cell));

  for (const auto &[field, bytes] : slice.fields) {
    const int64_t size = entryCount(field) * abi::sizeOf(field.type);
    runtime::Mail mail;
    for (const auto &[to, cells] : outgoing)
      for (std::byte *next = mail[to].extend(cells.size() * size); const int64_t cell : cells)
        next = std::copy_n(bytes.data() + cell * size, size, next);
    mail = ranks.exchange(std::move(mail));
    std::vector<const std::byte *> unread(ranks.size());
    for (const auto &[from, message] : mail)
      unread[from] = std::as_bytes(message.words()).data();
    image.fields.push_back({field, std::vector<std::byte>(image.count * size)});
    for (std::byte *next = image.fields.back().bytes.data(); const int from : senders)
      next = std::copy_n(std::exchange(unread[from], unread[from] + size), size, next);
  }
  return image;
}

} // namespace mote::io
