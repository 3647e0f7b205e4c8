// Runs a checked program one element at a time, with the meaning that docs/language.md gives it.
#pragma once

#include "tests/random/interpreter/State.h"

namespace mote::oracle {

/// A run-time error of the program.
struct Failure {
  Location where;
  /// The part of the message that holds its values, such as `index [3, 9]`.
  std::string detail;
  /// As the message names it; empty in serial code.
  std::string element;
};

/// Prints to standard output. Throws Failure, Undecided, or std::logic_error if the front end let a race
/// pass.
State interpret(const CheckedProgram &program, const Kernel &kernel);

} // namespace mote::oracle
