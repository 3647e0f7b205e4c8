#include "compiler/analysis/Effects.h"
#include "compiler/transforms/Passes.h"
#include "compiler/transforms/Utilities.h"

using namespace mlir;

namespace mote::transforms {

#define GEN_PASS_DEF_KEEPCOPIES
#include "compiler/transforms/Passes.h.inc"

namespace {

class Copies {
public:
  Copies(ParallelLoop loop, Schema &schema) : loop(loop), schema(schema), effects(effectsOf(loop, schema)) {}

  void redirectReads() {
    loop.body().walk([&](LoadOp load) {
      if (!searchThatFinds(load, schema) && effects.changesUnder(columnOf(load), load.getOwn()))
        load.setFieldAttr(copyOf(load.getFieldAttr()));
    });
    auto particles = dyn_cast<ForParticlesOp>(*loop);
    if (!particles || !particles.getWindows())
      return;
    AttrTypeReplacer replacer;
    replacer.addReplacement([&](TileAttr tile) {
      SmallVector<ColumnAttr> columns(tile.getColumns());
      for (ColumnAttr &column : columns)
        if (!tile.getAdds() && effects.changesUnder(column, /*isOwn=*/false))
          column = ColumnAttr::get(tile.getContext(), copyOf(column.getField()), column.getEntry());
      return TileAttr::get(tile.getContext(), tile.getAdds(), columns);
    });
    particles.setWindowsAttr(cast<ArrayAttr>(replacer.replace(particles.getWindowsAttr())));
  }

private:
  FlatSymbolRefAttr copyOf(FlatSymbolRefAttr name) {
    FlatSymbolRefAttr &copy = copies[name];
    if (copy)
      return copy;
    FieldOp field = schema.field(name);
    copy = schema.hiddenField(name.getValue() + ".(before)", field.getOwnerAttr(), field.getElementType(),
                              field.getShape());
    OpBuilder builder(loop);
    CopyOp::create(builder, loop.getLoc(), name, copy);
    addRemark(loop, "keeps a copy of " + name.getValue() +
                        ", which it both changes and reads through other elements");
    return copy;
  }

  ParallelLoop loop;
  Schema &schema;
  Effects effects;
  llvm::DenseMap<Attribute, FlatSymbolRefAttr> copies;
};

struct KeepCopies : impl::KeepCopiesBase<KeepCopies> {
  void runOnOperation() override {
    Schema schema(getOperation());
    for (const ParallelLoop loop : collect<ParallelLoop>(getOperation()))
      Copies(loop, schema).redirectReads();
  }
};

} // namespace
} // namespace mote::transforms
