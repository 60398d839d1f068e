#include "runner/commands/command_line.hpp"

int main(int argc, char** argv) { return graphspec::runner::main(argc, argv); }
