#include "tests/system/firmware/samples.h"
