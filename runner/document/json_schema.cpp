#include "runner/document/json_schema.hpp"

#include <nlohmann/json.hpp>

namespace graphspec::runner {
namespace {

using Schema = nlohmann::ordered_json;

/// Finds what `Template::appearsIn` does.
constexpr const char* templatePattern = R"(\{[{%])";

Schema schemaOf(const Form& form);

Schema typesOf(const Form& form) {
  Schema types = Schema::array();
  // JSON has no nan or inf, and validators of TOML put null in their place.
  for (const auto& [type, admitted] :
       {std::pair("boolean", form.booleans), std::pair("integer", form.integers && !form.reals),
        std::pair("number", form.reals), std::pair("null", form.reals),
        std::pair("array", form.items != nullptr), std::pair("object", form.admitsTables()),
        std::pair("string", true)}) {
    if (admitted) {
      types.push_back(type);
    }
  }
  return types;
}

Schema propertiesOf(const Form& table) {
  Schema properties = Schema::object();
  for (const Field& field : table.fields) {
    Schema& property = properties[field.name] = {{"description", field.help}};
    if (!field.byDefault.isNull()) {
      property["default"] = Schema::parse(field.byDefault.json());
    }
    property.update(schemaOf(field.form));
  }
  return properties;
}

/// Each keyword binds only values of its own type, so the alternatives can share one schema. A
/// validator then names a misspelt key, where under `anyOf` it would refuse the whole table.
Schema schemaOf(const Form& form) {
  Schema schema = Schema::object();
  if (form.anything) {
    return schema;
  }
  schema["type"] = typesOf(form);
  if (!form.strings) {
    schema["pattern"] = templatePattern;
  }
  if (!form.words.empty()) {
    schema = {{"anyOf", Schema::array({Schema{{"enum", form.words}}, schema})}};
  }
  if (form.least) {
    schema["minimum"] = *form.least;
  }
  if (form.items) {
    schema["items"] = schemaOf(*form.items);
  }
  if (!form.fields.empty()) {
    schema["properties"] = propertiesOf(form);
  }
  if (form.entries) {
    schema["additionalProperties"] = schemaOf(*form.entries);
  } else if (form.admitsTables()) {
    schema["patternProperties"][templatePattern] = Schema::object();
    schema["additionalProperties"] = false;
  }
  return schema;
}

} // namespace

std::string jsonSchemaOf(const Form& document, std::string_view title) {
  const Schema schema{{"$schema", "http://json-schema.org/draft-07/schema#"},
                      {"title", title},
                      {"type", "object"},
                      {"properties", propertiesOf(document)},
                      {"additionalProperties", false}};
  return schema.dump(2) + '\n';
}

} // namespace graphspec::runner
