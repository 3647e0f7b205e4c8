// Measures by differences what a gradient has just computed. Each trial runs the gradient's kernel once more,
// with one input moved.
#pragma once

#include "runtime/core/Setting.h"

#include <map>

namespace mote::runtime {

class Life;

class Differences {
public:
  /// At the turn.
  Differences(Life &life, const abi::Reversal &reversal, int64_t call);

  /// At the end of the way back.
  void noteGradient();
  /// In the state of the start. Gives false once all trials are done, and the inputs are as they were.
  bool beginTrial();
  /// In the state of the end.
  void endTrial();

private:
  /// A field's entries, by element and position in it.
  using Entries = std::map<std::pair<std::vector<int64_t>, int64_t>, double>;
  struct Subject {
    abi::OwnerId owner;
    abi::Field field;
    /// An input's derivatives, or an output's weights.
    Entries partner;
    /// For an input.
    Snapshot start;
    std::vector<double> direction;
  };

  std::vector<Subject> subjectsIn(const abi::Parts &parts) const;
  Entries entriesOf(const Subject &subject, const Snapshot &snapshot) const;
  /// Empty if the field has no such partner.
  Entries read(const Subject &subject, const std::string &suffix) const;
  /// Gives the sum, and that of its terms' sizes.
  std::pair<double, double> measureLoss() const;
  void chooseDirection(Subject &input);
  void move(const Subject &input, double step);

  Life &life;
  std::vector<Subject> inputs, outputs;
  double loss = 0;
  Slopes slopes;
  size_t trial = 0;
};

} // namespace mote::runtime
