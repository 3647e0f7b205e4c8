// Makes users' names safe in C and C++.
#pragma once

#include <set>
#include <string>
#include <string_view>

namespace mote::aot {

/// The ASCII letters and digits of `name`, with one underscore for each run of anything else between them.
std::string toIdentifier(std::string_view name);
std::string toCommentText(std::string_view text);
std::string toStringLiteral(std::string_view text);

/// What starts a library's names: `requested`, or if that is empty, the source's name.
std::string choosePrefix(const std::string &requested, const std::string &sourcePath);

/// Throws if a library cannot define this name: it is a keyword, or would replace a function of the C
/// library.
void checkNotReserved(const std::string &identifier);

/// Gives out identifiers that all differ.
class NameScope {
public:
  /// If the name's identifier is taken, it gets the end `_`, or else `_2_` and so on. No identifier ends like
  /// that by itself, so a later name never loses its own to one of these.
  std::string claim(std::string_view name);

private:
  std::set<std::string> taken;
};

} // namespace mote::aot
