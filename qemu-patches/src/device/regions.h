#ifndef RINGSIDE_REGIONS_H
#define RINGSIDE_REGIONS_H

#include "libqemu.h"

void rs_list_regions(LibqemuMappingFound* found, void* context);

#endif
