// Uses the ninth region of the MPU. With only eight, it replaces the third.

#include "boot/serve.h"

int main(void) {
  mpu_set_region(0, FLASH_BASE, 16, MPU_READ_ONLY);
  mpu_set_region(1, PERIPHERAL_BASE, 20, MPU_READ_WRITE);
  mpu_set_region(2, RAM_BASE, 16, MPU_READ_WRITE);
  mpu_set_region(8, 0x30000000, 16, MPU_READ_WRITE);
  MPU_CTRL = MPU_ENABLE;
  synchronize();
  serve();
}
