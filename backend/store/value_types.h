#pragma once

#include <cstdint>

namespace seawall::backend {

class LongString;
class List;
class Set;
class SortedSet;
class Hash;
class Stream;
class Filter;

/// What an entry holds. A `string` is short and stands in the entry as bytes; each of the others
/// is an object there, of the class with the same name. `with_object` in entry.cpp lists them too.
enum class Type : uint8_t { string, long_string, list, set, sorted_set, hash, stream, filter };

template <class T>
extern const Type type_of;
template <>
inline constexpr Type type_of<LongString> = Type::long_string;
template <>
inline constexpr Type type_of<List> = Type::list;
template <>
inline constexpr Type type_of<Set> = Type::set;
template <>
inline constexpr Type type_of<SortedSet> = Type::sorted_set;
template <>
inline constexpr Type type_of<Hash> = Type::hash;
template <>
inline constexpr Type type_of<Stream> = Type::stream;
template <>
inline constexpr Type type_of<Filter> = Type::filter;

}  // namespace seawall::backend
