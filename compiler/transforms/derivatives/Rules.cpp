#include "compiler/transforms/derivatives/Rules.h"

using namespace mlir;

namespace mote::derivatives {

Values inlineRule(Code &code, RuledOp op, ValueRange results, ValueRange tangents) {
  IRMapping mapping;
  mapping.map(op.getBody()->getArguments().take_front(results.size()), results);
  mapping.map(op.getBody()->getArguments().drop_front(results.size()), tangents);
  for (Operation &inner : op.getBody()->without_terminator())
    code.clone(inner, mapping);
  return llvm::map_to_vector(op.getBody()->getTerminator()->getOperands(),
                             [&](Value value) { return mapping.lookupOrDefault(value); });
}

void checkRuleCoversAll(RuledOp op, const Activity &activity) {
  if (llvm::any_of(op.getValues(), [&](Value value) { return activity.isVaried(value); }))
    throw Refusal{op.getLoc(),
                  fmt::format("`{0}` depends on something that has a derivative, and for which "
                              "`{0}.tangent` takes no tangent; pass it as an argument, or `detach` it",
                              op.getFunction().str())};
}

void placeStepRule(Code &code, RuledStepOp step, Region &rule, const Activity &activity) {
  Context &context = code.context;
  const bool isAdjoint = &rule == &step.getAdjoint();
  const StringRef suffix = isAdjoint ? abi::kRunningGradSuffix : abi::kRunningTangentSuffix;
  const std::string function = step.getFunction().str(),
                    name = function + (isAdjoint ? abi::kGradSuffix : abi::kTangentSuffix);
  if (rule.empty())
    throw Refusal{step.getLoc(),
                  fmt::format("`{}` has a rule for one mode, and this needs `{}` too", function, name)};
  Columns written;
  for (Operation &op : rule.getOps()) {
    const Effects effects = effectsOf(&op, context.schema);
    written.set_union(effects.writes());
    if (!effects.resized.empty())
      throw Refusal{op.getLoc(), fmt::format("`{}` cannot add or remove particles or cells", name)};
  }
  for (Operation &op : step.getBody().getOps())
    for (const ColumnAttr column : effectsOf(&op, context.schema).writes())
      if (activity.isActive(column) && !written.contains(context.partnerOf(column, suffix)))
        throw Refusal{step.getLoc(), fmt::format("`{0}` writes `{1}`, so `{2}` must set `{1}{3}`", function,
                                                 column.getField().getValue().str(), name,
                                                 isAdjoint ? abi::kGradSuffix : abi::kTangentSuffix)};

  llvm::MapVector<FlatSymbolRefAttr, FlatSymbolRefAttr> copies;
  llvm::MapVector<ColumnAttr, Value> globals;
  for (const ColumnAttr column : written)
    if (column.getField().getValue().ends_with(suffix))
      continue;
    else if (context.ownerOf(column))
      copies[column.getField()] = context.partnerOf(column, kOutsideRuleSuffix).getField();
    else
      globals[column] = code.load(column);
  for (const auto [field, copy] : copies)
    CopyOp::create(code, field, copy, nullptr);
  moveBodyBefore(rule.front(), &*code.getInsertionPoint());
  for (const auto [field, copy] : copies)
    CopyOp::create(code, copy, field, nullptr);
  for (const auto [column, value] : globals)
    code.store(column, {}, value);
}

} // namespace mote::derivatives
