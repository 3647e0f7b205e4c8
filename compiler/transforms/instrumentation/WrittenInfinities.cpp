#include "compiler/transforms/instrumentation/WrittenInfinities.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace mote::instrumentation {
namespace {

bool isInfinity(Attribute value) {
  const auto number = dyn_cast<FloatAttr>(value);
  return number && number.getValue().isInfinity();
}

class Trail {
public:
  Trail(ModuleOp module, const Schema &schema) : module(module), schema(schema) {}

  llvm::DenseSet<FieldOp> follow() && {
    for (FieldOp field : module.getOps<FieldOp>())
      if (field.getInitial() && llvm::any_of(field.getInitialAttr(), isInfinity))
        reach(field);
    module.walk([&](arith::ConstantOp constant) {
      if (isInfinity(constant.getValue()))
        values.insert(constant);
    });
    for (size_t next = 0; next < values.size(); ++next)
      for (OpOperand &use : values[next].getUses())
        followUse(use.getOwner(), use.getOperandNumber());
    return std::move(fields);
  }

private:
  void reach(FieldOp field) {
    if (fields.insert(field).second)
      module.walk([&](LoadOp load) {
        if (schema.field(load.getFieldAttr()) == field)
          values.insert(load);
      });
  }

  /// The carried values of a `for`, `while` or `near` are the last arguments of its first block.
  void reachCarried(Operation *loop, unsigned fromEnd) {
    const auto arguments = loop->getRegion(0).getArguments();
    values.insert(arguments[arguments.size() - fromEnd]);
    if (!isa<scf::WhileOp>(loop))
      values.insert(loop->getResult(loop->getNumResults() - fromEnd));
  }

  void followEmit(EmitOp emit, int64_t entry) {
    for (FieldOp field : schema.fieldsOf(emit.getSetAttr()))
      if ((entry -= field.getEntryCount()) < 0)
        return reach(field);
  }

  void followUse(Operation *user, unsigned operand) {
    Operation *parent = user->getParentOp();
    const unsigned fromEnd = user->getNumOperands() - operand;
    llvm::TypeSwitch<Operation *>(user)
        .Case<arith::SelectOp, arith::MinimumFOp, arith::MaximumFOp, arith::NegFOp, arith::ExtFOp,
              arith::TruncFOp, PickOp>([&](auto) { values.insert(user->getResult(0)); })
        .Case<StoreOp, AccumulateOp>([&](auto write) { reach(schema.field(write.getFieldAttr())); })
        .Case([&](EmitOp emit) { followEmit(emit, operand); })
        .Case([&](ReduceOp reduce) {
          values.insert(user->getParentOfType<ParallelLoop>()->getResult(reduce.getTotal()));
        })
        .Case<scf::ForOp, scf::WhileOp>([&](auto) { reachCarried(user, fromEnd); })
        .Case([&](NearOp near) {
          if (fromEnd <= near.getInits().size())
            reachCarried(near, fromEnd);
        })
        .Case<scf::YieldOp, YieldOp>([&](auto) {
          if (isa<scf::IfOp>(parent))
            values.insert(parent->getResult(operand));
          else
            reachCarried(parent, fromEnd);
        })
        .Case([&](scf::ConditionOp) {
          values.insert(parent->getResult(operand - 1));
          values.insert(parent->getRegion(1).getArgument(operand - 1));
        })
        .Case([&](func::CallOp call) {
          values.insert(module.lookupSymbol<func::FuncOp>(call.getCallee()).getArgument(operand));
        })
        .Case([&](func::ReturnOp) {
          module.walk([&](func::CallOp call) {
            if (call.getCallee() == cast<func::FuncOp>(parent).getName())
              values.insert(call.getResult(operand));
          });
        });
  }

  ModuleOp module;
  const Schema &schema;
  llvm::SetVector<Value> values;
  llvm::DenseSet<FieldOp> fields;
};

} // namespace

llvm::DenseSet<FieldOp> findFieldsSetToInfinity(ModuleOp module, const Schema &schema) {
  return Trail(module, schema).follow();
}

} // namespace mote::instrumentation
