#include "compiler/analysis/LoopRules.h"
#include "compiler/transforms/Passes.h"

namespace mote::transforms {

#define GEN_PASS_DEF_VERIFYLOOPS
#include "compiler/transforms/Passes.h.inc"

namespace {

struct VerifyLoops : impl::VerifyLoopsBase<VerifyLoops> {
  using Base::Base;

  void runOnOperation() override {
    if (failed(verifyLoopRules(getOperation(), hasCopies, gpu)))
      signalPassFailure();
    markAllAnalysesPreserved();
  }
};

} // namespace
} // namespace mote::transforms
