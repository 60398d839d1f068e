#include "runner/report/json_text.hpp"

namespace graphspec::runner {

OrderedJson objectWithRoom(size_t fields) {
  OrderedJson json = OrderedJson::object();
  json.get_ref<OrderedJson::object_t&>().reserve(fields);
  return json;
}

OrderedJson toJson(const Diagnostic& diagnostic) {
  OrderedJson json = objectWithRoom(8);
  json["message"] = diagnostic.message;
  if (!diagnostic.path.empty()) {
    json["file"] = diagnostic.path;
    json["line"] = diagnostic.line;
    json["column"] = diagnostic.column;
    json["excerpt"] = diagnostic.excerpt;
    json["carets"] = diagnostic.carets;
  }
  for (const Note& note : diagnostic.notes) {
    OrderedJson& item = json["notes"].emplace_back(objectWithRoom(3));
    item["label"] = note.label;
    item["text"] = note.text;
    if (!note.op.empty()) {
      item["op"] = note.op;
    }
  }
  if (!diagnostic.diff.empty()) {
    json["diff"] = diagnostic.diff;
  }
  return json;
}

} // namespace graphspec::runner
