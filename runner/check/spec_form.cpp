#include "runner/check/spec_form.hpp"

#include "runner/check/expectations.hpp"
#include "runner/spec/read_case.hpp"

namespace graphspec::runner {

Form specForm() {
  Form spec = specKeys().form();
  Form& expect = spec.field("expect").form = expectationKeys().form();
  Form& annotate = spec.field("annotate").form;
  annotate.fields = {expect.field("when"), expect.field("each")};
  for (Form* block : {&annotate, &expect}) {
    *block = *block | form::listOf(*block);
  }
  return spec;
}

} // namespace graphspec::runner
