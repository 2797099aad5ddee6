// Script objects that are just named values: contexts, components, dwarfs and histogram settings.
// One table describes each kind, and drives its constructor and its fields.
#pragma once

#include <variant>
#include <vector>

#include "common/lua/binding.hpp"

namespace starwake::nbody {

using Value = std::variant<double, bool, std::string, std::vector<double>>;

struct Key {
  enum Flags : unsigned {
    kRequired = 1,
    kPositive = 2,
    kNotNegative = 4,
    kSince196 = 8,  // giving it makes the script one of 1.96, and only there is it required
    kNumberOrList = 16,
  };
  const char* name;
  unsigned flags = 0;
  Value fallback = 0.0;  // also gives the type
};

class Record;

struct Schema {
  const char* family;  // the global table that holds the constructor
  const char* constructor;
  const char* type;  // the read-only field
  std::vector<Key> keys;
  void (*finish)(Record& record, lua_State* state) = nullptr;  // checks, and sets what follows
};

class Record {
 public:
  // From a constructor's arguments.
  Record(const Schema& schema, lua_State* state);

  const Schema& schema() const { return *schema_; }
  bool is(std::string_view constructor) const { return schema_->constructor == constructor; }
  bool was_given(std::string_view key) const { return given_[index_of(key)]; }

  const Value& operator[](std::string_view key) const { return values_[index_of(key)]; }
  Value& operator[](std::string_view key) { return values_[index_of(key)]; }
  double number(std::string_view key) const { return std::get<double>((*this)[key]); }
  bool flag(std::string_view key) const { return std::get<bool>((*this)[key]); }
  const std::vector<double>& list(std::string_view key) const {
    return std::get<std::vector<double>>((*this)[key]);
  }
  // Truncated; throws Error outside the limits.
  long long integer(std::string_view key, long long least, long long most) const;

  // Takes the value at a place on Lua's stack.
  void set(std::string_view key, lua_State* state, int index);
  bool has_key(std::string_view key) const;

 private:
  size_t index_of(std::string_view key) const;
  std::string title() const;

  const Schema* schema_;
  std::vector<Value> values_;
  std::vector<bool> given_;
};

void open_records(lua_State* state);

// Adds the constructors to their families' global tables, and to `alias` if there is one.
void define_constructors(lua_State* state, std::span<const Schema> schemas,
                         const char* alias = nullptr);

// The record at a place on the stack; throws Error, naming `what`, unless it is of the family.
const Record& record_at(lua_State* state, int index, std::string_view family,
                        std::string_view what);

// The index of a name in a list, ignoring case; throws Error if it is not there.
size_t choice_of(std::string_view name, std::span<const char* const> names, std::string_view what);

}  // namespace starwake::nbody
