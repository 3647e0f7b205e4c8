// What the checker tells an editor about the names in a program.
#pragma once

#include "compiler/frontend/support/Source.h"

namespace mote::frontend {

struct Value;

class Observer {
public:
  virtual ~Observer() = default;

  /// Called for each use of a name, and for its declaration, once per call of the `fn` that holds it. A
  /// built-in name has no `declaration`. What `value` points to may be gone when checking ends.
  virtual void sawName(Location use, Location declaration, const Value &value) = 0;
  /// Called before the imported source is parsed.
  virtual void sawImport(Location target, const Source &imported) = 0;
  /// Called before the program is checked again, which may give its names other values.
  virtual void forgetNames() = 0;
};

} // namespace mote::frontend
