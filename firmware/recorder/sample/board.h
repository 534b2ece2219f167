// The hardware of the recorded sensor node.
#pragma once

#include <stdbool.h>
#include <stdint.h>

void board_start(void);
/// Starts the 100 ms tick, and enables the button's interrupt, IRQ 0.
void board_enable_interrupts(void);
void board_acknowledge_button(void);

/// From 0 to 1023.
int32_t board_light(void);
/// In tenths of a degree Celsius.
int32_t board_temperature(void);

bool board_send(uint8_t byte);
uint32_t board_microseconds(void);
uint16_t board_serial_number(void);
