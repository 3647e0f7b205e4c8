// Applies the rules that functions have for their own derivatives.
#pragma once

#include "compiler/transforms/derivatives/Activity.h"

#include "mlir/IR/IRMapping.h"

namespace mote::derivatives {

/// Ends the name of the hidden field that holds another's values while a rule uses that.
inline constexpr const char *kOutsideRuleSuffix = ".(outside its rule)";

/// A copy of a rule's code, for some results and tangents of the inputs. Gives the results' tangents.
Values inlineRule(Code &code, RuledOp op, ValueRange results, ValueRange tangents);

/// Throws unless the function's own code is passive, which it is if the rule has a tangent for all that
/// varies.
void checkRuleCoversAll(RuledOp op, const Activity &activity);

/// Moves one of a step's rules to where `code` is, and has whatever else it writes put back. Throws if there
/// is no such rule, or if it leaves out an active column that the step writes.
void placeStepRule(Code &code, RuledStepOp step, mlir::Region &rule, const Activity &activity);

} // namespace mote::derivatives
