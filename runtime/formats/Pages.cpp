#include "runtime/formats/Pages.h"

#include "runtime/base/Slices.h"

namespace mote::io {

using runtime::ceilDiv;

Pages::Pages(runtime::Ranks &ranks, std::span<const std::byte> slice) {
  const runtime::Slices slices(ranks.startsOf(std::ssize(slice)));
  const int64_t begin = slices.begin(ranks.rank());
  whole = slices.length();
  first = ceilDiv(begin, kBytes);
  const auto lent = slice.first(std::min(first * kBytes - begin, std::ssize(slice)));
  own = slice.subspan(lent.size());

  runtime::Mail mail;
  if (!lent.empty())
    mail[slices.holderOf((first - 1) * kBytes)].putAll(lent);
  for (auto &[from, message] : ranks.exchange(std::move(mail))) {
    if (completed.empty())
      completed.assign(own.begin() + (count() - 1) * kBytes, own.end());
    const std::span<const std::byte> more = message.takeAll<std::byte>();
    completed.insert(completed.end(), more.begin(), more.end());
  }
}

int64_t Pages::count() const { return ceilDiv(std::ssize(own), kBytes); }

std::span<const std::byte> Pages::operator[](int64_t page) const {
  if (page + 1 < count())
    return own.subspan(page * kBytes, kBytes);
  return completed.empty() ? own.subspan(page * kBytes) : completed;
}

} // namespace mote::io
