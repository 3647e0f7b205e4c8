// The ops that ask for derivatives, those that say how to take them, and the tape of a gradient.

//===- Asking -===//

def Mote_DifferentiateOp
    : Mote_Op<"differentiate", [Mote_UsesSymbols, SingleBlock, MemoryEffects<[MemRead, MemWrite]>]> {
  let summary = "Runs its body, and takes the derivatives of what that does by some fields, in serial code";
  let description = [{
    Its results are what the body yields. Without `reverse` the tangent of each float among them follows, and each
    field has a partner whose name ends in `.tangent`: those of `wrt` are read, and those of `of` are set. With
    `reverse` the partners end in `.grad`: those of `of` are read, and those of `wrt` are set. A single float
    result then has the weight 1, and `memory` bounds the bytes that are kept for the way back.
  }];
  let arguments = (ins UnitAttr:$reverse, FlatSymbolRefArrayAttr:$wrt, FlatSymbolRefArrayAttr:$of,
                       OptionalAttr<F64Attr>:$memory);
  let results = (outs Variadic<Mote_Scalar>:$results);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    (`reverse` $reverse^)? `wrt` $wrt `of` $of (`->` type($results)^)? attr-dict-with-keyword $region
  }];
  let hasRegionVerifier = 1;
  let extraClassDeclaration = [{
    /// The `.grad` or `.tangent` of a field.
    ::mlir::FlatSymbolRefAttr getPartner(::mlir::FlatSymbolRefAttr field);
  }];
}

def Mote_DerivativeOp : Mote_Op<"derivative", [RecursiveMemoryEffects, SingleBlock]> {
  let summary = "The derivative of each value that its body yields by each of the body's arguments";
  let description = [{
    The arguments have the values `at`. Result `i * n + j` is the derivative of value `i` by argument `j` of `n`. The
    body may read fields and fail, but changes nothing.
  }];
  let arguments = (ins Variadic<AnyTypeOf<[F32, F64]>>:$at);
  let results = (outs Variadic<AnyTypeOf<[F32, F64]>>:$results);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "`at` $at `:` type($at) `->` type($results) attr-dict-with-keyword $region";
  let hasRegionVerifier = 1;
}

//===- Rules -===//

def Mote_FollowOp : Mote_Op<"follow", [Pure, SameOperandsAndResultType]> {
  let summary = "A value that has the derivatives of its model, or none";
  let description = "The model is needed only for derivatives, and is not computed otherwise.";
  let arguments = (ins AnyTypeOf<[F32, F64]>:$value, Optional<AnyTypeOf<[F32, F64]>>:$model);
  let results = (outs AnyTypeOf<[F32, F64]>:$result);
  let assemblyFormat = "$value (`like` $model^)? `:` type($result) attr-dict";
  let hasFolder = 1;
}

def Mote_RuledOp : Mote_Op<"ruled", [AttrSizedOperandSegments, RecursiveMemoryEffects, SingleBlock]> {
  let summary = "Some values whose derivatives by some inputs follow from a rule";
  let description = [{
    Its results are the `values`, which must carry no derivative. The body takes the results and then a tangent per
    input, and yields a tangent per result, which must be linear in the inputs'.

    `tied` marks a decomposition. Its first `tied` results are its singular values or eigenvalues. The next `turns`
    are zero, and stand for angles by which its vectors turn without bound where two values meet. What is computed
    from them depends on such an angle only as far as the values differ, so the derivative by it is differentiated once
    more, while the values, which descend, move by 16 and -17, or by 16, -1 and -17.
  }];
  let arguments = (ins StrAttr:$function, Variadic<AnyTypeOf<[F32, F64]>>:$inputs,
                       Variadic<AnyTypeOf<[F32, F64]>>:$values, DefaultValuedAttr<I32Attr, "0">:$tied,
                       DefaultValuedAttr<I32Attr, "0">:$turns);
  let results = (outs Variadic<AnyTypeOf<[F32, F64]>>:$results);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    $function `(` $inputs `:` type($inputs) `)` `=` $values `:` type($values) `->` type($results)
    attr-dict-with-keyword $region
  }];
  let hasRegionVerifier = 1;
}

def Mote_RuledStepOp : Mote_Op<"ruled_step", [RecursiveMemoryEffects]> {
  let summary = "Serial code whose derivatives follow from rules, which are serial code too";
  let description = [{
    `body` runs, and is not differentiated. A rule sees the state after it, and updates the hidden partners of the
    fields that it writes: `tangent` those that end in `.(tangent)`, and on the way back `adjoint` those that end in
    `.(adjoint)`. Whatever else a rule writes is put back afterwards.
  }];
  let arguments = (ins StrAttr:$function);
  let results = (outs Variadic<Mote_Scalar>:$results);
  let regions = (region SizedRegion<1>:$body, MaxSizedRegion<1>:$tangent, MaxSizedRegion<1>:$adjoint);
  let assemblyFormat = [{
    $function (`->` type($results)^)? attr-dict-with-keyword $body (`tangent` $tangent^)? (`adjoint` $adjoint^)?
  }];
  let hasRegionVerifier = 1;
}

//===- The tape -===//

def Mote_PushOp : Mote_Op<"push", [Mote_UsesSymbols, MemoryEffects<[MemRead, MemWrite]>]> {
  let summary = "Puts some values and a part of the state on the tape, if that is recording, in serial code";
  let description = [{
    `kept` lists columns, and sets of which just the particles' ids are needed. It belongs in a step that
    `mote.schedule` has asked for.
  }];
  let arguments = (ins ArrayAttr:$kept, Variadic<Mote_Scalar>:$values);
  let assemblyFormat = "$kept (`(` $values^ `:` type($values) `)`)? attr-dict";
}

def Mote_PopOp : Mote_Op<"pop", [Mote_UsesSymbols, MemoryEffects<[MemRead, MemWrite]>]> {
  let summary = "Takes back what the latest `mote.push` has put on the tape";
  let description = [{
    A set gets the particles that it had. Their other columns stay as they are, and are zero in those that return. A
    grid keeps its cells, and gets back those that it has lost.
  }];
  let arguments = (ins ArrayAttr:$kept);
  let results = (outs Variadic<Mote_Scalar>:$values);
  let assemblyFormat = "$kept (`->` type($values)^)? attr-dict";
}

def Mote_ScheduleOp : Mote_Op<"schedule", [Mote_UsesSymbols, MemoryEffects<[MemRead, MemWrite]>]> {
  let summary = "Says what a gradient does next: a step forward (1), the turn (2), a step back (3) or nothing more (0)";
  let description = [{
    `next` is the number of the segment that a step forward would run, or the number of `states` at the end. Meanwhile
    the op may take a checkpoint of that segment's state, or go back to an earlier one and have steps repeated in
    silence, with the `adjoints` set aside. At the turn the `seeds` have their first values again. When it gives 0,
    the first segment's state is as it was at the turn. All are lists as in `mote.push`. `steps` is the number of steps,
    or 0 if that is not known. `inputs` and `outputs` are the columns that a check against differences changes and
    watches.
  }];
  let arguments = (ins I32:$next, TypedArrayAttrBase<ArrayAttr, "lists">:$states, ArrayAttr:$adjoints,
                       ArrayAttr:$seeds, I64Attr:$steps, OptionalAttr<F64Attr>:$memory,
                       OptionalAttr<ArrayAttr>:$inputs, OptionalAttr<ArrayAttr>:$outputs);
  let results = (outs I32:$move);
  let assemblyFormat = "$next attr-dict";
}
