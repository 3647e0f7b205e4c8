#include "compiler/transforms/derivatives/States.h"

using namespace mlir;

namespace mote::derivatives {

States::States(Code &code, Recomputation &again, ArrayRef<Local> variables, int64_t mostSlots)
    : code(code), again(again), variables(variables), shelf(again.makeShelf(again.wanted, mostSlots)),
      firstArray(std::exchange(code.context.nextArray, code.context.nextArray + variables.size())) {}

Value States::read(size_t variable, Value slot) const {
  return ArrayLoadOp::create(code, variables[variable].type, firstArray + variable, shelf.slots, slot,
                             Value());
}

void States::save(Value slot) const {
  for (const auto [number, local] : llvm::enumerate(variables))
    ArrayStoreOp::create(code, firstArray + number, shelf.slots, slot, code.get(local), Value());
  again.save(shelf, slot);
}

void States::restore(Value slot) const {
  for (const auto [number, local] : llvm::enumerate(variables))
    code.set(local, read(number, slot));
  again.restore(shelf, slot);
}

static SmallVector<Local> withFirst(Local first, ArrayRef<Local> others) {
  SmallVector<Local> all{first};
  llvm::append_range(all, others);
  return all;
}

Bisection::Bisection(Code &code, Recomputation &again, ArrayRef<Local> variables, int64_t mostSlots)
    : code(code), position(code.declare(code.i32(0))), top(code.declare(code.i32(0))),
      stack(code, again, withFirst(position, variables), mostSlots) {
  stack.save(code.i32(0));
}

void Bisection::goTo(Value wanted, function_ref<void(Value, Value)> advance) const {
  const Value isPast = code.compare(IntTest::sgt, stack.read(0, code.get(top)), wanted);
  code.set(top, code.subtract(code.get(top), code.convert(isPast, top.type)));
  stack.restore(code.get(top));
  const auto stride = [&] {
    const Value from = code.get(position), left = code.subtract(wanted, from), one = code.i32(1);
    const Value free = code.subtract(code.i32(stack.slots() - 1), code.get(top));
    const Value half = code.make<arith::ShRSIOp>(code.add(left, one), one);
    code.addTo(position, code.select(code.compare(IntTest::sle, left, free), one,
                                     code.select(code.isZero(free), left, half)));
    advance(from, code.get(position));
    code.ifThen(code.compare(IntTest::sgt, free, code.i32(0)), [&] {
      code.count(top);
      stack.save(code.get(top));
    });
  };
  code.whileTrue([&] { return code.compare(IntTest::slt, code.get(position), wanted); }, stride);
}

} // namespace mote::derivatives
