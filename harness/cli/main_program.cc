#include "harness/cli/main.h"

int main(int argc, char** argv) { return ringside::cli::main(argc, argv); }
