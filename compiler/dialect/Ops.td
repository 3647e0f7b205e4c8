// The ops that the front end emits.
include "compiler/dialect/Base.td"

//===- Declarations -===//

def Mote_ParticlesOp : Mote_Op<"particles", [Symbol, HasParent<"::mlir::ModuleOp">]> {
  let summary = "A set of particles, which starts with ids 0 to `count` - 1";
  let description = [{
    Its fields are the `mote.field`s that name it as their owner. `layout` changes only their addresses.
    Files and pictures take the field named by `position` for where a particle is. Ids are `i32`, or `i64`
    with `wide_ids`.
  }];
  let arguments = (ins SymbolNameAttr:$sym_name, ConfinedAttr<I64Attr, [IntNonNegative]>:$count,
                       DefaultValuedAttr<Mote_SetLayout, "SetLayout::Aosoa">:$layout,
                       DefaultValuedAttr<StrAttr, "\"x\"">:$position, UnitAttr:$wide_ids);
  let assemblyFormat = "$sym_name `count` $count (`layout` $layout^)? (`wide_ids` $wide_ids^)? attr-dict";
  let extraClassDeclaration = [{
    ::mlir::Type getIdType() { return ::mlir::IntegerType::get(getContext(), getWideIds() ? 64 : 32); }
  }];
}

def Mote_GridOp : Mote_Op<"grid", [Symbol, HasParent<"::mlir::ModuleOp">, Mote_UsesSymbols]> {
  let summary = "A grid of cells";
  let description = [{
    `origin` has one entry per axis. `shape` has as many, or none if the root level is `hash`. `levels` is
    the SNode tree from root to leaf; a grid without one is dense. `boundary` is one word, or a list with one
    per axis. `spacing` has a length per axis.

    A grid that can be resized has an `extent`: a hidden `i64[13]` global, which holds its origin from entry 0 and
    its shape from entry 4, and which only `mote.resize` changes. A kernel without arguments that has the attribute
    `mote.shape_of = @grid` gives its first origin and shape, as `i64`. One with `mote.spacing_of` gives its spacing
    at any time, as `f64`. A grid with the attribute `hidden` is the compiler's own.
  }];
  let arguments = (ins SymbolNameAttr:$sym_name, DenseI64ArrayAttr:$shape, DenseI64ArrayAttr:$origin,
                       DenseI32ArrayAttr:$boundaries,
                       OptionalAttr<TypedArrayAttrBase<Mote_LevelAttr, "levels">>:$levels,
                       OptionalAttr<DenseF64ArrayAttr>:$spacing, OptionalAttr<FlatSymbolRefAttr>:$extent);
  let assemblyFormat = [{
    $sym_name `shape` $shape `origin` $origin `boundary` custom<Boundaries>($boundaries) (`levels` $levels^)?
    (`spacing` $spacing^)? (`extent` $extent^)? attr-dict
  }];
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    unsigned getRank() { return getOrigin().size(); }
    /// Whether some level is not `dense`.
    bool isSparse();
    Boundary getBoundary(unsigned axis) { return Boundary(getBoundaries()[getBoundaries().size() > 1 ? axis : 0]); }
    /// The first and last index that may ever have a cell.
    std::pair<int64_t, int64_t> getCellRange(unsigned axis);
    /// The first and last index that is no error. Nothing if that depends on the `extent`.
    std::optional<std::pair<int64_t, int64_t>> getLegalRange(unsigned axis);
    /// Whether the two have the same origin and shape at all times.
    bool hasSameCells(GridOp other);
  }];
}

def Mote_FieldOp : Mote_Op<"field", [Symbol, HasParent<"::mlir::ModuleOp">, Mote_UsesSymbols]> {
  let summary = "A field of a set or grid, or a global variable if it has no owner";
  let description = [{
    The symbol of an owned field is `owner.name`. `initial` lists the row-major entries of its first value;
    without it they are zero. A `hidden` field is the compiler's own and is left out of files.
  }];
  let arguments = (ins SymbolNameAttr:$sym_name, OptionalAttr<FlatSymbolRefAttr>:$owner,
                       TypeAttrOf<Mote_Scalar>:$element_type, DenseI64ArrayAttr:$shape,
                       OptionalAttr<ArrayAttr>:$initial, UnitAttr:$hidden);
  let assemblyFormat = [{
    $sym_name (`of` $owner^)? (`hidden` $hidden^)? `:` $element_type $shape (`=` $initial^)? attr-dict
  }];
  let hasVerifier = 1;
  let extraClassDeclaration = [{ int64_t getEntryCount(); }];
}

//===- Loops -===//

class Mote_LoopOp<string mnemonic, list<Trait> traits = []>
    : Mote_Op<mnemonic, traits # [Mote_ParallelLoop, RecursiveMemoryEffects,
                                  SingleBlockImplicitTerminator<"YieldOp">]> {
  let results = (outs Variadic<Mote_Scalar>:$totals);
  let hasRegionVerifier = 1;
}

def Mote_ForParticlesOp : Mote_LoopOp<"for_particles", [Mote_UsesSymbols]> {
  let summary = "Visits every particle in parallel; the body's argument is its id";
  let description = [{
    Blocking adds `key`, which yields the cell by which a particle is binned, and `windows`, the parts of
    grids that a bin holds locally. Loops of one `family` share their bins. Fusion adds `clears`: grids that
    are cleared after the body's reads and before its scatters appear.
  }];
  let arguments = (ins FlatSymbolRefAttr:$set, OptionalAttr<I32Attr>:$family, OptionalAttr<ArrayAttr>:$windows,
                       OptionalAttr<FlatSymbolRefArrayAttr>:$clears);
  let regions = (region SizedRegion<1>:$region, MaxSizedRegion<1>:$key);
  let assemblyFormat = "$set (`->` type($totals)^)? attr-dict-with-keyword $region (`key` $key^)?";
  let builders = [OpBuilder<(ins "::mlir::TypeRange":$totals, "::mlir::FlatSymbolRefAttr":$set), [{
    build($_builder, $_state, totals, set, nullptr, nullptr, nullptr);
  }]>];
}

def Mote_ForCellsOp : Mote_LoopOp<"for_cells", [Mote_UsesSymbols]> {
  let summary = "Visits every active cell in parallel; the body's arguments are its indices";
  let description = "`touched_only` allows it to skip cells that have been zero since the grid was cleared.";
  let arguments = (ins FlatSymbolRefAttr:$grid, UnitAttr:$touched_only);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "$grid (`touched_only` $touched_only^)? (`->` type($totals)^)? attr-dict-with-keyword $region";
}

def Mote_ForBoxOp : Mote_LoopOp<"for_box", [SameVariadicOperandSize]> {
  let summary = "Visits the integer points of a box of 1 to 4 dimensions in parallel, `high` left out";
  let description = [{
    The body has one argument per axis, of the type of that axis's bounds. An empty axis empties the box.
  }];
  let arguments = (ins Variadic<AnyTypeOf<[I32, I64]>>:$low, Variadic<AnyTypeOf<[I32, I64]>>:$high);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    `[` $low `:` type($low) `]` `to` `[` $high `:` type($high) `]` (`->` type($totals)^)?
    attr-dict-with-keyword $region
  }];
}

def Mote_NearOp : Mote_Op<"near", [AttrSizedOperandSegments, Mote_Masked, Mote_UsesSymbols, SingleBlock]> {
  let summary = "Visits, one after another, the particles whose `field` lies within `radius` of `at`";
  let description = [{
    The body's arguments are the neighbour's id, `d = at - position` per axis, the carried values and, once
    vectorized, the mask of the lanes for which this is a neighbour. `period` is empty or has a length per
    axis, and is defined outside any parallel loop. All floats have the field's type. The op fails on a
    position or `at` that is not finite, and on a radius that is negative, not finite or over half a period.

    `reach` and `extent` promise that the body does nothing for a neighbour that is farther than
    `abs(reach) + extent_scale * abs(its extent)`, so the search may leave such neighbours out.
  }];
  let arguments = (ins FlatSymbolRefAttr:$field, Variadic<Mote_Float>:$at, Mote_Float:$radius,
                       Variadic<AnyTypeOf<[F32, F64]>>:$period, Variadic<Mote_Value>:$inits, Mote_Mask:$mask,
                       Optional<Mote_Float>:$reach, OptionalAttr<Mote_ColumnAttr>:$extent,
                       DefaultValuedAttr<F64Attr, "1.0">:$extent_scale);
  let builders = [OpBuilder<(ins "::mlir::TypeRange":$results, "::llvm::StringRef":$field, "::mlir::ValueRange":$at,
                                 "::mlir::Value":$radius, "::mlir::ValueRange":$period, "::mlir::ValueRange":$inits,
                                 "::mlir::Value":$mask), [{
    build($_builder, $_state, results, ::mlir::FlatSymbolRefAttr::get($_builder.getContext(), field), at, radius,
          period, inits, mask, nullptr, nullptr, ::mlir::FloatAttr());
  }]>];
  let results = (outs Variadic<Mote_Value>:$results);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    $field `at` `[` $at `:` type($at) `]` `radius` $radius `:` type($radius)
    (`period` `[` $period^ `:` type($period) `]`)? (`carry` `(` $inits^ `:` type($inits) `)`)?
    (`mask` $mask^ `:` type($mask))? (`reach` $reach^ `:` type($reach))? (`->` type($results)^)?
    attr-dict-with-keyword $region
  }];
  let hasRegionVerifier = 1;
  let extraClassDeclaration = [{
    ::mlir::BlockArgument getNeighbour() { return getBody()->getArgument(0); }
    ::mlir::Block::BlockArgListType getOffsets() { return getBody()->getArguments().slice(1, getAt().size()); }
    ::mlir::Block::BlockArgListType getCarried() {
      return getBody()->getArguments().slice(1 + getAt().size(), getInits().size());
    }
  }];
}

def Mote_YieldOp : Mote_Op<"yield", [Pure, Terminator]> {
  let summary = "Ends a region";
  let description = [{
    It has no values in a parallel loop's body, the cell in a `key`, and the next carried values in a
    `mote.near`. Other ops with regions say what they yield.
  }];
  let arguments = (ins Variadic<Mote_Value>:$values);
  let builders = [OpBuilder<(ins), [{ build($_builder, $_state, ::mlir::ValueRange()); }]>];
  let assemblyFormat = "attr-dict ($values^ `:` type($values))?";
}

def Mote_ReduceOp : Mote_Op<"reduce", [Mote_Masked, MemoryEffects<[MemWrite]>]> {
  let summary = "Contributes to result `total` of the enclosing parallel loop";
  let description = [{
    The combiner must be the one that the loop's `combiners` attribute lists for that result. The order of the
    contributions is open.
  }];
  let arguments = (ins I32Attr:$total, Mote_Combiner:$combiner, Mote_Number:$value,
                       Mote_Mask:$mask);
  let assemblyFormat = "$total $combiner $value `:` type($value)" # maskFormat;
  let hasVerifier = 1;
}

//===- Fields -===//

class Mote_AccessOp<string mnemonic, MemoryEffect effect>
    : Mote_Op<mnemonic, [AttrSizedOperandSegments, Mote_FieldAccess, Mote_Masked, Mote_UsesSymbols,
                         MemoryEffects<[effect]>]> {
  string place = "$field `` `[` ($indices^ `:` type($indices))? `]` `entry` $entry";
}

def Mote_LoadOp : Mote_AccessOp<"load", MemRead> {
  let summary = "Reads one entry of a field";
  let description = [{
    An access never fails; `mote.check_index` does. Where there is no such element, a load gives zero and a
    write is dropped. In a parallel loop an `own` load sees the iteration's own stores, and any other load
    sees the value from before the loop.
  }];
  let arguments = (ins FlatSymbolRefAttr:$field, I32Attr:$entry, Variadic<Mote_Integer>:$indices, UnitAttr:$own,
                       Mote_Mask:$mask);
  let results = (outs Mote_Value:$result);
  let assemblyFormat = "(`own` $own^)? " # place # " `:` type($result)" # maskFormat;
}

def Mote_StoreOp : Mote_AccessOp<"store", MemWrite> {
  let summary = "Writes one entry of a field";
  let description = [{
    In a parallel loop a store is `own`, and then no other iteration writes that element, or else it scatters
    the one constant that the loop stores to this entry. With the attribute `unique` it scatters any value, and
    the loop fails if two iterations store to one entry.
  }];
  let arguments = (ins FlatSymbolRefAttr:$field, I32Attr:$entry, Variadic<Mote_Integer>:$indices,
                       Mote_Value:$value, UnitAttr:$own, Mote_Mask:$mask);
  let assemblyFormat = "(`own` $own^)? " # place # " `=` $value `:` type($value)" # maskFormat;
}

def Mote_AccumulateOp : Mote_AccessOp<"accumulate", MemWrite> {
  let summary = "Scatters a contribution, whose total appears when the parallel loop ends";
  let description = [{
    Any number of iterations may contribute to one element, in an open order. All of a loop's contributions to
    one entry have one combiner, and its loads see none of them.
  }];
  let arguments = (ins FlatSymbolRefAttr:$field, I32Attr:$entry, Variadic<Mote_Integer>:$indices,
                       Mote_Combiner:$combiner, Mote_Value:$value, Mote_Mask:$mask);
  let assemblyFormat = place # " $combiner $value `:` type($value)" # maskFormat;
  let hasVerifier = 1;
}

def Mote_ClearOp : Mote_Op<"clear", [Mote_UsesSymbols, MemoryEffects<[MemWrite]>]> {
  let summary = "Zeroes a grid, or one field of a grid, in serial code";
  let description = [{
    Clearing a whole sparse grid also frees its blocks. Clearing one field leaves the cells active.
  }];
  let arguments = (ins FlatSymbolRefAttr:$target);
  let assemblyFormat = "$target attr-dict";
}

def Mote_ResizeOp : Mote_Op<"resize", [SameVariadicOperandSize, Mote_UsesSymbols, MemoryEffects<[MemWrite]>]> {
  let summary = "Zeroes a grid that has an `extent` and gives it other cells, in serial code";
  let description = "It fails if an axis would be empty, or reach beyond 2^30.";
  let arguments = (ins FlatSymbolRefAttr:$grid, Variadic<I64>:$origin, Variadic<I64>:$shape);
  let assemblyFormat = "$grid `origin` `[` $origin `]` `shape` `[` $shape `]` attr-dict";
}

//===- Arrays -===//

class Mote_ArrayOp<string mnemonic, MemoryEffect effect>
    : Mote_Op<mnemonic, [Mote_Masked, MemoryEffects<[effect]>]> {
  dag entry = (ins I32Attr:$array, ConfinedAttr<I32Attr, [IntPositive, IntMaxValue<4096>]>:$size, Mote_Index:$position);
  string place = "$array `[` $position `:` type($position) `]` `of` $size";
}

def Mote_ArrayLoadOp : Mote_ArrayOp<"array_load", MemRead> {
  let summary = "Reads an entry of an array that belongs to one iteration of a parallel loop, or to serial code";
  let description = [{
    Such an array holds a large local tensor that is reached at positions known only at run time, such as a stack.
    The ops of one loop, or of one kernel's serial code, with the same number, size and type use the same array, whose entries hold anything until they
    are stored. A position outside the array stands for its last entry.
  }];
  let arguments = !con(entry, (ins Mote_Mask:$mask));
  let results = (outs Mote_Value:$result);
  let assemblyFormat = place # " `:` type($result)" # maskFormat;
}

def Mote_ArrayStoreOp : Mote_ArrayOp<"array_store", MemWrite> {
  let summary = "Writes an entry of the array that `mote.array_load` reads";
  let description = "The front end checks the position with a `mote.check`, so this op cannot fail.";
  let arguments = !con(entry, (ins Mote_Value:$value, Mote_Mask:$mask));
  let assemblyFormat = place # " `=` $value `:` type($value)" # maskFormat;
}

//===- Elements -===//

class Mote_ElementOp<string mnemonic, MemoryEffect effect>
    : Mote_Op<mnemonic, [AttrSizedOperandSegments, Mote_Masked, Mote_UsesSymbols, MemoryEffects<[effect]>]> {
  let arguments = (ins FlatSymbolRefAttr:$owner, Variadic<Mote_Integer>:$indices, Mote_Mask:$mask);
  string place = "$owner `` `[` $indices `:` type($indices) `]`";
  let assemblyFormat = place # maskFormat;
}

def Mote_CheckIndexOp : Mote_ElementOp<"check_index", MemWrite> {
  let summary = "Fails if a set has no such id, or a grid's boundary does not allow this index";
  let description = [{
    The front end puts one before each access that is not through the loop's own element. A pass may move or
    drop the access, but must keep the first failure the same.
  }];
}

def Mote_RemoveOp : Mote_ElementOp<"remove", MemWrite> {
  let summary = "Removes a particle or deactivates a cell; in a parallel loop, when it ends";
  let description = "A deactivated cell becomes zero. Nothing happens if there is no such element.";
}

def Mote_ExistsOp : Mote_ElementOp<"exists", MemRead> {
  let summary = "Whether a set has this id, or a loop over the grid would visit this cell";
  let description = "In a parallel loop the answer is that from before the loop began.";
  let results = (outs Mote_Bool:$result);
  let assemblyFormat = place # " `:` type($result)" # maskFormat;
}

def Mote_CountOp : Mote_Op<"count", [Mote_UsesSymbols, MemoryEffects<[MemRead]>]> {
  let summary = "The number of particles in a set, or of stored cells in a sparse grid";
  let description = [{
    In a parallel loop it is the number from before the loop began. Stored cells may be inactive.
  }];
  let arguments = (ins FlatSymbolRefAttr:$owner);
  let results = (outs I64:$result);
  let assemblyFormat = "$owner attr-dict";
}

def Mote_NthOp : Mote_Op<"nth", [Mote_UsesSymbols, MemoryEffects<[MemRead]>]> {
  let summary = "The id or indices of one of the elements that `mote.count` counts";
  let description = [{
    It serves loops over a set or sparse grid inside a parallel loop. Particles come in id order. A stored
    cell may be inactive, so the loop tests it with `mote.exists`.
  }];
  let arguments = (ins FlatSymbolRefAttr:$owner, I64:$position);
  let results = (outs Variadic<AnyTypeOf<[I32, I64]>>:$indices);
  let assemblyFormat = "$owner `` `[` $position `]` `:` type($indices) attr-dict";
}

def Mote_EmitOp : Mote_Op<"emit", [AttrSizedOperandSegments, Mote_Masked, Mote_UsesSymbols,
                                   MemoryEffects<[MemWrite]>]> {
  let summary = "Adds a particle; in a parallel loop, when it ends and with no result";
  let description = [{
    `values` has every entry of every field that is not hidden, in the order of declaration, and may go on with the
    hidden ones.
  }];
  let arguments = (ins FlatSymbolRefAttr:$set, Variadic<Mote_Value>:$values, Mote_Mask:$mask);
  let results = (outs Optional<AnyTypeOf<[I32, I64]>>:$id);
  let assemblyFormat = "$set `(` ($values^ `:` type($values))? `)` (`->` type($id)^)?" # maskFormat;
}

//===- Messages -===//

def Mote_PrintOp : Mote_Op<"print", [AttrSizedOperandSegments, Mote_Masked, MemoryEffects<[MemWrite]>]> {
  let summary = "Prints a line";
  let description = "`format` has one `{}` or `{:spec}`, with Python's meaning, per value. `{{` and `}}` are braces.";
  let arguments = (ins StrAttr:$format, Variadic<Mote_Value>:$values, Mote_Mask:$mask);
  let assemblyFormat = "$format (`(` $values^ `:` type($values) `)`)?" # maskFormat;
}

def Mote_CheckOp : Mote_Op<"check", [AttrSizedOperandSegments, Mote_Masked, MemoryEffects<[MemWrite]>]> {
  let summary = "Fails with a message, formatted as by `mote.print`, unless the condition holds";
  let description = [{
    In a parallel loop the run stops when the loop ends, so the code after a check must be safe even if it
    failed: a divisor is replaced by 1, not merely checked.
  }];
  let arguments = (ins Mote_Bool:$condition, StrAttr:$format, Variadic<Mote_Value>:$values, Mote_Mask:$mask);
  let assemblyFormat = "$condition `:` type($condition) `,` $format (`(` $values^ `:` type($values) `)`)?"
                       # maskFormat;
  let hasCanonicalizeMethod = 1;
}

//===- Files -===//

class Mote_FileOp<string mnemonic, dag options = (ins)>
    : Mote_Op<mnemonic, [Mote_UsesSymbols, MemoryEffects<[MemRead, MemWrite]>]> {
  let arguments = !con((ins FlatSymbolRefAttr:$owner, StrAttr:$format, Variadic<Mote_Scalar>:$values), options);
  let assemblyFormat = "$owner `,` $format (`(` $values^ `:` type($values) `)`)? attr-dict";
}

def Mote_SaveFileOp : Mote_FileOp<"save_file"> {
  let summary = "Writes a set or grid to a file, in serial code";
  let description = "The path is formatted as by `mote.print`, and its ending names the file's format.";
}

def Mote_ColumnNames : ConfinedAttr<DictionaryAttr, [AttrConstraint<CPred<[{
  ::llvm::all_of(::llvm::cast<::mlir::DictionaryAttr>($_self), [](::mlir::NamedAttribute option) {
    auto names = ::llvm::dyn_cast<::mlir::ArrayAttr>(option.getValue());
    return names && ::llvm::all_of(names, ::llvm::IsaPred<::mlir::StringAttr>);
  })}]>, "that are arrays of strings">]>;

def Mote_LoadFileOp : Mote_FileOp<"load_file", (ins OptionalAttr<Mote_ColumnNames>:$columns)> {
  let summary = "Replaces a set or grid with what a file holds, in serial code";
  let description = [{
    The path is formatted as by `mote.print`, and its ending names the file's format. `columns` has the file's
    names for some fields, and under `ignore` the columns to skip.
  }];
}

def Mote_LoadDistanceOp
    : Mote_Op<"load_distance", [AttrSizedOperandSegments, Mote_UsesSymbols, MemoryEffects<[MemRead, MemWrite]>]> {
  let summary = "Fills a field of a dense grid with the signed distance to a surface in a file, in serial code";
  let description = [{
    The path is formatted as by `mote.print`. `placement` is the scale per axis, the rotation row by row, the offset,
    the thickness and the axis that points up.
  }];
  let arguments = (ins FlatSymbolRefAttr:$field, StrAttr:$format, Variadic<Mote_Scalar>:$values,
                       Variadic<F64>:$placement);
  let assemblyFormat = "$field `,` $format (`(` $values^ `:` type($values) `)`)? `placed` `[` $placement `]` attr-dict";
}

def Mote_RecordOp : Mote_Op<"record", [MemoryEffects<[MemWrite]>]> {
  let summary = "Adds a row to a table, in serial code";
  let description = [{
    `columns` is an array of `{name, shape}`, which groups the values into tensors. All rows of a table have the same
    columns and types.
  }];
  let arguments = (ins StrAttr:$table, ArrayAttr:$columns, Variadic<Mote_Scalar>:$values);
  let assemblyFormat = "$table $columns `(` $values `:` type($values) `)` attr-dict";
  let hasVerifier = 1;
}

//===- Arithmetic that upstream leaves undefined or lacks -===//

def Mote_PickOp : Mote_Op<"pick", [Pure]> {
  let summary = "The value at a run-time position in a list, or the first if there is none";
  let description = [{
    It stands for indexing a tensor, whose entries are separate values. The front end checks the position with a
    `mote.check`, so this op cannot fail and folds away once a loop is unrolled.
  }];
  let arguments = (ins Mote_Index:$position, Variadic<Mote_Value>:$values);
  let results = (outs Mote_Value:$result);
  let assemblyFormat = "$position `:` type($position) `of` $values `:` type($values) `->` type($result) attr-dict";
  let hasFolder = 1;
  let hasVerifier = 1;
}

def Mote_ToIntOp : Mote_Op<"to_int", [Pure]> {
  let summary = "Truncates a float; NaN or a value out of range gives the type's minimum";
  let description = [{
    Unlike `arith.fptosi` it is defined for every float, so a NaN position gives an index that
    `mote.check_index` refuses.
  }];
  let arguments = (ins Mote_Float:$value);
  let results = (outs Mote_Integer:$result);
  let assemblyFormat = "$value `:` type($value) `to` type($result) attr-dict";
  let hasFolder = 1;
}

def Mote_RandomOp : Mote_Op<"random", [Pure]> {
  let summary = "A hash of the run's seed and three counters, uniform in [0, 1)";
  let description = [{
    `stream` tells loops and their runs apart, `element` the iterations, and `draw` the calls in one iteration.
    The op has no state, so the number does not depend on the schedule.
  }];
  let arguments = (ins Mote_Long:$stream, Mote_Long:$element, Mote_Long:$draw);
  let results = (outs Mote_Float:$result);
  let assemblyFormat = "operands `:` type(operands) `->` type($result) attr-dict";
}

include "compiler/dialect/DerivativeOps.td"
include "compiler/dialect/PlanOps.td"
