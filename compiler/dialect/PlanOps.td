// The ops and attributes that passes introduce.

def Mote_TileAttr : AttrDef<Mote_Dialect, "Tile"> {
  let mnemonic = "tile";
  let summary = "Up to four grid columns of one type, held side by side per node, to be read or added to";
  let parameters = (ins "bool":$adds, ArrayRefParameter<"ColumnAttr">:$columns);
  let assemblyFormat = "`<` `adds` $adds `,` `[` $columns `]` `>`";
}

def Mote_WindowAttr : AttrDef<Mote_Dialect, "Window"> {
  let mnemonic = "window";
  let summary = "The block-local storage around one anchor";
  let description = [{
    A particle touches `extent` nodes per axis from its corner, and the corner is expected between
    `shiftLow` and `shiftHigh` cells from the particle's key.
  }];
  let parameters = (ins ArrayRefParameter<"int64_t">:$extent, ArrayRefParameter<"int64_t">:$shiftLow,
                        ArrayRefParameter<"int64_t">:$shiftHigh, ArrayRefParameter<"TileAttr">:$tiles);
  let assemblyFormat = "`<` `[` $extent `]` `shift` `[` $shiftLow `]` `to` `[` $shiftHigh `]` `[` $tiles `]` `>`";
}

def Mote_LocateOp : Mote_Op<"locate", [AttrSizedOperandSegments, Mote_Masked, MemoryEffects<[MemWrite]>]> {
  let summary = "The node of a window's tiles that holds a particle's corner cell";
  let description = "It is right for any corner: one outside the bin's window gets a spare patch of its own.";
  let arguments = (ins I32Attr:$window, Variadic<Mote_Index>:$corner, Mote_Mask:$mask);
  let results = (outs Mote_Index:$node);
  let assemblyFormat = "`window` $window `[` $corner `:` type($corner) `]` `:` type($node)" # maskFormat;
}

// A tile that is read never changes under a located node, so reading it has no effect.
class Mote_TileOp<string mnemonic, list<MemoryEffect> effects>
    : Mote_Op<mnemonic, [AttrSizedOperandSegments, Mote_Masked, MemoryEffects<effects>]> {
  string place = "`tile` $tile `at` $node `:` type($node)";
  let hasVerifier = 1;
}

def Mote_TileLoadOp : Mote_TileOp<"tile_load", []> {
  let summary = "Reads every column of a tile at `offsets` from a located node";
  let description = [{
    The offsets must lie within the window's extent. The values are those from before the loop, with the grid's
    boundary applied, so the op has no effect and may be moved or merged.
  }];
  let arguments = (ins I32Attr:$tile, Mote_Index:$node, Variadic<Mote_Index>:$offsets, Mote_Mask:$mask);
  let results = (outs Variadic<Mote_Value>:$values);
  let assemblyFormat = place # " `[` $offsets `:` type($offsets) `]` `->` type($values)" # maskFormat;
}

def Mote_TileAddOp : Mote_TileOp<"tile_add", [MemWrite]> {
  let summary = "Adds to the listed columns of a tile at `offsets` from a located node";
  let description = [{
    `columns` gives each value's position among the tile's columns. The sums reach the grid when the loop ends.
  }];
  let arguments = (ins I32Attr:$tile, Mote_Index:$node, Variadic<Mote_Index>:$offsets,
                       DenseI32ArrayAttr:$columns, Variadic<Mote_Value>:$values, Mote_Mask:$mask);
  let assemblyFormat = place # " `[` $offsets `:` type($offsets) `]` $columns `(` $values `:` type($values) `)`"
                       # maskFormat;
}

def Mote_StencilAttr : AttrDef<Mote_Dialect, "Stencil"> {
  let mnemonic = "stencil";
  let summary = "A box of nodes with weights that are products of one table per axis";
  let description = [{
    The box has `size` nodes per axis from `start`. Axis `a` has `tables[a]` tables of `size[a]` weights, and
    an op's weights list them axis by axis. `terms` names one table per axis for each term: with tables
    {w, w * d} on both axes, `[0, 0, 1, 0, 0, 1]` is the three terms w, w * d0 and w * d1.
  }];
  let parameters = (ins ArrayRefParameter<"int64_t">:$start, ArrayRefParameter<"int64_t">:$size,
                        ArrayRefParameter<"int64_t">:$tables, ArrayRefParameter<"int64_t">:$terms);
  let assemblyFormat = [{
    `<` `start` `[` $start `]` `size` `[` $size `]` `tables` `[` $tables `]` `terms` `[` $terms `]` `>`
  }];
  let extraClassDeclaration = [{
    unsigned getRank() const { return getSize().size(); }
    unsigned getTermCount() const { return getTerms().size() / getRank(); }
    ::llvm::ArrayRef<int64_t> getTerm(unsigned term) const {
      return getTerms().slice(size_t{term} * getRank(), getRank());
    }
    /// Where a table starts among an op's weights; `getTableStart(rank, 0)` is their number.
    unsigned getTableStart(unsigned axis, unsigned table) const;
  }];
}

def Mote_AbsentOp : Mote_Op<"absent", [Pure]> {
  let summary = "A stencil's weight or value that is zero because its term has nothing there";
  let description = [{
    Lowering leaves out its products. It cannot do that for a zero of the program's, which must pass a NaN on.
  }];
  let results = (outs AnyTypeOf<[F32, F64]>:$result);
  let assemblyFormat = "attr-dict `:` type($result)";
}

def Mote_GatherOp : Mote_TileOp<"gather", []> {
  let summary = "Weighted sums over a stencil: for each term, one result per column of the tile";
  let description = [{
    Result `term * columns + column` is the sum, over the stencil's nodes, of that column's value times the
    term's weight on each axis.
  }];
  let arguments = (ins I32Attr:$tile, Mote_Index:$node, Mote_StencilAttr:$stencil, Variadic<Mote_Float>:$weights,
                       Mote_Mask:$mask);
  let results = (outs Variadic<Mote_Float>:$sums);
  let assemblyFormat = place # " $stencil `(` $weights `:` type($weights) `)` `->` type($sums)" # maskFormat;
}

def Mote_ScatterOp : Mote_TileOp<"scatter", [MemWrite]> {
  let summary = "Adds weighted values over a stencil: for each term, one value per column of the tile";
  let description = [{
    Each node of the stencil gets, in each column, the sum over terms of value `term * columns + column` times
    the term's weight on each axis.
  }];
  let arguments = (ins I32Attr:$tile, Mote_Index:$node, Mote_StencilAttr:$stencil, Variadic<Mote_Float>:$weights,
                       Variadic<Mote_Float>:$values, Mote_Mask:$mask);
  let assemblyFormat = place # " $stencil `(` $weights `:` type($weights) `)` `(` $values `:` type($values) `)`"
                       # maskFormat;
}

def Mote_CopyOp : Mote_Op<"copy", [Mote_UsesSymbols, MemoryEffects<[MemWrite]>]> {
  let summary = "Copies a field into another of the same owner and type, in serial code";
  let description = [{
    It keeps the values from before a loop, for the reads of a loop that also changes them. With `swap`, which
    needs a dense grid, the source may hold anything afterwards, so the two fields can just trade their memory.
  }];
  let arguments = (ins FlatSymbolRefAttr:$source, FlatSymbolRefAttr:$target, UnitAttr:$swap);
  let assemblyFormat = "(`swap` $swap^)? $source `to` $target attr-dict";
}

def Mote_AliveOp : Mote_Op<"alive", [MemoryEffects<[MemRead]>]> {
  let summary = "False once this element, or one before it, has failed";
  let description = [{
    A failed element goes on until its parallel loop ends. Inner loops that might then never end test this. Its
    `phase` attribute says which part of a fused loop it is in.
  }];
  let results = (outs Mote_Bool:$result);
  let assemblyFormat = "attr-dict `:` type($result)";
}

def Mote_StageOp : Mote_Op<"stage", [MemoryEffects<[MemWrite]>]> {
  let summary = "Where a loop over a strip of batches may be split, so that all run up to here before any goes on";
  let description = [{
    Lowering leaves it in the loops that it makes, and `mote-split-strips` removes it. It cannot be part of a
    program.
  }];
  let assemblyFormat = "attr-dict";
}

def Mote_KeptTotalOp : Mote_Op<"kept_total", [MemoryEffects<[MemRead]>]> {
  let summary = "A total that a GPU has kept from an earlier loop";
  let description = "It exists only during the lowering. In serial code it waits for the device.";
  let arguments = (ins I32Attr:$slot);
  let results = (outs Mote_Scalar:$result);
  let assemblyFormat = "$slot `:` type($result) attr-dict";
}
