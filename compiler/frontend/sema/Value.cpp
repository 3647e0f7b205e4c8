#include "compiler/frontend/sema/Value.h"

#include "llvm/ADT/STLExtras.h"

namespace mote::frontend {

using llvm::ArrayRef;

std::optional<TensorType> typeOfNumbers(const Value &value) {
  if (const auto *tensor = value.as<Tensor>())
    return TensorType{tensor->type(), tensor->shape};
  return value.as<Formula>() ? std::optional(value.as<Formula>()->type) : std::nullopt;
}

std::string describe(const Value &value) {
  using Text = std::string;
  return std::visit(
      llvm::makeVisitor([](const Nothing &) -> Text { return "no value"; },
                        [](const Poison &) -> Text { return "an error"; },
                        [](const Tensor &tensor) { return describe(tensor); },
                        [](const Place &place) { return describe(place.type()); },
                        [](const Element &element) {
                          return fmt::format("a {} of `{}`", element.owner->isGrid() ? "cell" : "particle",
                                             element.owner->name);
                        },
                        [](const Tuple &tuple) { return fmt::format("{} values", tuple.parts.size()); },
                        [](const Text &) -> Text { return "a string"; },
                        [](const TensorType &type) { return "the type " + describe(type); },
                        [](const Enumeration &) -> Text { return "an enum"; },
                        [](const Owner *owner) {
                          return fmt::format("the {} `{}`", owner->isGrid() ? "grid" : "set", owner->name);
                        },
                        [](const Variable *field) { return fmt::format("the field `{}`", field->name); },
                        [](const Function &) -> Text { return "a function"; },
                        [](const Kernel *kernel) { return fmt::format("the kernel `{}`", kernel->name); },
                        [](const Builtin *) -> Text { return "a built-in function"; },
                        [](Module *) -> Text { return "a module"; },
                        [](const Word &word) { return fmt::format("`{}`", word.text); },
                        [](const Layout &) -> Text { return "a layout"; },
                        [](const Box &) -> Text { return "a box"; },
                        [](const Formula &formula) { return describe(formula.type); },
                        [](const Search &) -> Text { return "a neighbour search"; }),
      static_cast<const Value::variant &>(value));
}

llvm::StringRef shortName(const Variable &field) {
  return llvm::StringRef(field.name).drop_front(field.owner->name.size() + 1);
}

namespace {

class Joiner {
public:
  Joiner(Builder &builder, Statement &scope, ArrayRef<Arrival> arrivals)
      : builder(builder), scope(scope), arrivals(arrivals), exitValues(arrivals.size()) {}

  Value run() {
    const auto restore = builder.saveCursor();
    Value result = join(mapTo<Value>(arrivals, [](const Arrival &arrival) { return arrival.value; }));
    for (size_t path = 0; path < arrivals.size(); ++path) {
      moveTo(path);
      builder.exit(scope, exitValues[path]);
    }
    return result;
  }

private:
  template <class Result, class Range, class Getter>
  static std::vector<Result> mapTo(const Range &range, Getter get) {
    const auto mapped = llvm::map_range(range, get);
    return {mapped.begin(), mapped.end()};
  }

  void moveTo(size_t path) {
    builder.cursor.block = arrivals[path].block;
    builder.cursor.where = arrivals[path].where;
  }

  static bool areAlike(const Value &a, const Value &b) {
    if (a.index() != b.index())
      return false;
    if (const auto *tuple = a.as<Tuple>())
      return tuple->parts.size() == b.as<Tuple>()->parts.size();
    if (const auto *element = a.as<Element>())
      return element->owner == b.as<Element>()->owner;
    if (const auto *tensor = a.as<Tensor>())
      return (tensor->type() == Type::Bool) == (b.as<Tensor>()->type() == Type::Bool);
    return true;
  }

  /// `values` has one entry per arrival.
  Value join(const std::vector<Value> &values) {
    const Value &first = values.front();
    for (const auto [path, value] : llvm::enumerate(values))
      if (!areAlike(first, value))
        throw Problem(arrivals[path].where, Diag::CannotJoin, describe(first), describe(value));
    if (first.as<Nothing>())
      return Nothing{};
    if (first.as<Tensor>())
      return joinTensors(mapTo<Tensor>(values, [](const Value &value) { return *value.as<Tensor>(); }));
    if (const auto *element = first.as<Element>()) {
      const auto indices = [](const Value &value) { return Tensor::vectorOf(value.as<Element>()->indices); };
      const auto mayBeGone = [](const Value &value) { return value.as<Element>()->mayBeGone; };
      return Element{element->owner, joinTensors(mapTo<Tensor>(values, indices)).entries,
                     llvm::any_of(values, mayBeGone)};
    }
    if (!first.as<Tuple>())
      throw Problem(arrivals.front().where, Diag::ChosenAtRunTime, describe(first));
    Tuple result;
    for (size_t part = 0; part < first.as<Tuple>()->parts.size(); ++part)
      result.parts.push_back(
          join(mapTo<Value>(values, [&](const Value &value) { return value.as<Tuple>()->parts[part]; })));
    return result;
  }

  Tensor joinTensors(const std::vector<Tensor> &tensors) {
    TensorType type{Type::Bool, {}};
    for (const Tensor &tensor : tensors) {
      type.scalar = std::max(type.scalar, tensor.type());
      if (type.shape.empty())
        type.shape = tensor.shape;
    }
    if (type.scalar == Type::AnyInt)
      for (const Tensor &tensor : tensors)
        type.scalar = std::max(type.scalar, builder.sized(Type::AnyInt, tensor.entries));
    for (const auto [path, tensor] : llvm::enumerate(tensors)) {
      moveTo(path);
      exitValues[path].append(convert(builder, tensor, type).entries);
    }
    return generate(builder, type.shape, [&](int64_t) { return builder.define(scope, type.scalar); });
  }

  Builder &builder;
  Statement &scope;
  ArrayRef<Arrival> arrivals;
  std::vector<Operands> exitValues;
};

} // namespace

Value join(Builder &builder, Statement &scope, ArrayRef<Arrival> arrivals) {
  return Joiner(builder, scope, arrivals).run();
}

} // namespace mote::frontend
