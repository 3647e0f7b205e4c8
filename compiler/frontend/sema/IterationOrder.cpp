#include "compiler/frontend/sema/IterationOrder.h"

namespace mote::frontend {

void IterationOrder::scan(const Statement &parent, Block &block) {
  for (const auto [number, statement] : llvm::enumerate(block)) {
    positions[statement] = {&parent, &block, number};
    scan(*statement, statement->body);
    scan(*statement, statement->otherwise);
  }
}

llvm::SmallVector<const Statement *> IterationOrder::pathTo(const Statement &statement) const {
  llvm::SmallVector<const Statement *> path;
  for (const Statement *step = &statement; step != &loop; step = positions.at(step).parent)
    path.push_back(step);
  std::ranges::reverse(path);
  return path;
}

bool IterationOrder::mayFollow(const Statement &earlier, const Statement &later) const {
  const auto from = pathTo(earlier), to = pathTo(later);
  const auto [first, second] = std::ranges::mismatch(from, to);
  const Position &a = positions.at(*first), &b = positions.at(*second);
  const auto jumpsOverLater = [&](const Statement *step) {
    const Statement &last = *blockOf(*step).back();
    return last.kind == Statement::Kind::Exit && llvm::is_contained(to, last.scope);
  };
  return a.block == b.block && a.number < b.number && std::none_of(first + 1, from.end(), jumpsOverLater);
}

int64_t IterationOrder::loopsAround(const Statement &a, const Statement &b) const {
  const auto path = pathTo(a), other = pathTo(b);
  return std::count_if(path.begin(), std::ranges::mismatch(path, other).in1,
                       std::mem_fn(&Statement::isSerialLoop));
}

} // namespace mote::frontend
