/* For a program whose flags say where its memory is. */
MEMORY {
  FLASH (rx) : ORIGIN = FLASH_AT, LENGTH = 64K
  RAM (rw) : ORIGIN = RAM_AT, LENGTH = 32K
}
