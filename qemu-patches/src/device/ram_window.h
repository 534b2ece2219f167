#ifndef RINGSIDE_RAM_WINDOW_H
#define RINGSIDE_RAM_WINDOW_H

/* Null unless all that the CPU sees there is the machine's plain RAM. */
uint8_t* rs_find_ram(uint64_t address, size_t size);

#endif
