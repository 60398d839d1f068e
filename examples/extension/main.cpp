#include "extension.hpp"
#include "runner/commands/command_line.hpp"

int main(int argc, char** argv) {
  graphspec::Registry registry;
  example::addSquaredRelu(registry);
  example::addSortOperands(registry);
  return graphspec::runner::main(argc, argv, registry);
}
