// A pass that miscompiles one source line on purpose, to show that `mote run --verify` notices.
#include "compiler/dialect/Dialect.h"
#include "compiler/transforms/Utilities.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Tools/Plugins/PassPlugin.h"

using namespace mlir;
using namespace mote;

namespace {

enum class Fault : uint8_t { Scale, ScaleIfFused, Drop, Unmask, Invert, Disown };

struct PlantFault : PassWrapper<PlantFault, OperationPass<ModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(PlantFault)

  PlantFault() = default;
  PlantFault(const PlantFault &other) : PassWrapper(other) {}
  StringRef getArgument() const override { return "plant-fault"; }

  void runOnOperation() override {
    SmallVector<Operation *> victims = collect<Operation *>(getOperation());
    llvm::erase_if(victims, [&](Operation *op) {
      // The global in which --verify counts a loop is stored on that loop's line.
      if (auto access = dyn_cast<FieldAccess>(op); access && access.getIndices().empty())
        return true;
      const auto place = op->getLoc()->findInstanceOf<FileLineColLoc>();
      return op->getName().getStringRef() != opName || !place || place.getLine() != line;
    });
    if (victims.empty()) {
      getOperation().emitError("there is no such op on that line");
      return signalPassFailure();
    }
    for (Operation *op : victims)
      plant(op);
  }

  void plant(Operation *op) const {
    ImplicitLocOpBuilder builder(op->getLoc(), op);
    switch (fault) {
    case Fault::ScaleIfFused:
      if (llvm::none_of(getRemarks(op->getParentOfType<ParallelLoop>()),
                        [](StringRef remark) { return remark.starts_with("fused"); }))
        return;
      [[fallthrough]];
    case Fault::Scale: {
      OpOperand &value = op->getOpOperands().back();
      const Value scale =
          arith::ConstantOp::create(builder, builder.getFloatAttr(value.get().getType(), factor));
      return value.set(arith::MulFOp::create(builder, value.get(), scale));
    }
    case Fault::Drop:
      return op->erase();
    case Fault::Unmask:
      return cast<Masked>(op).getMaskMutable().assign(
          op->getParentOfType<ParallelLoop>().body().getArguments().back());
    case Fault::Disown:
      return cast<StoreOp>(op).setOwn(false);
    case Fault::Invert:
      auto compare = cast<arith::CmpIOp>(op);
      return compare.setPredicate(arith::invertPredicate(compare.getPredicate()));
    }
  }

  Option<Fault> fault{
      *this, "fault",
      llvm::cl::values(clEnumValN(Fault::Scale, "scale", "Multiply the last operand"),
                       clEnumValN(Fault::ScaleIfFused, "scale-if-fused", "Do so only in a fused loop"),
                       clEnumValN(Fault::Drop, "drop", "Remove the op"),
                       clEnumValN(Fault::Unmask, "unmask", "Ignore the branches around it"),
                       clEnumValN(Fault::Disown, "disown", "Make an own store race"),
                       clEnumValN(Fault::Invert, "invert", "Turn an integer test around"))};
  Option<std::string> opName{*this, "op"};
  Option<unsigned> line{*this, "line"};
  Option<double> factor{*this, "factor", llvm::cl::init(1.01)};
};

} // namespace

extern "C" PassPluginLibraryInfo mlirGetPassPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "PlantFault", "1", [] { PassRegistration<PlantFault>(); }};
}
