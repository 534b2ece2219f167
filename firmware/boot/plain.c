// Nothing is hard but where it is linked.

#include "boot/serve.h"

int main(void) { serve(); }
