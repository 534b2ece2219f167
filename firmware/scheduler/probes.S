// Each probe fills registers from the seed in r0, lets other tasks run, and
// returns whether the registers still hold their values. r1 is the number of
// turns to spin, at least 1.

  .syntax unified
  .text

// Spins, so that a tick can preempt the task, then yields. Uses r0 and r1.
.macro let_others_run
#ifdef MORE_TURNS
  addw r1, r1, #MORE_TURNS
#endif
1:
  subs r1, #1
  bne 1b
  movs r0, #0
  svc 0
.endm

  .global core_registers_survive
  .type core_registers_survive, %function
core_registers_survive:
  push {r0, r4-r11, lr}
.irp n, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 14
  add r\n, r0, #\n
.endr
  let_others_run
  ldr r1, [sp]
  movs r0, #0
.irp n, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 14
  sub r\n, r\n, #\n
  cmp r\n, r1
  bne 2f
.endr
  movs r0, #1
2:
  pop {r1, r4-r11, pc}
  .size core_registers_survive, . - core_registers_survive

#define ALL_FPU_REGISTERS                                                   \
  0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, \
  21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31

  .global fpu_registers_survive
  .type fpu_registers_survive, %function
fpu_registers_survive:
  vpush {s16-s31}
  mov r2, r0
.irp n, ALL_FPU_REGISTERS
  add r0, r2, #\n
  vmov s\n, r0
.endr
  // The seed also picks the condition flags and rounding mode in FPSCR.
  vmrs r12, fpscr
  and r3, r2, #0xf0000000
  bfi r3, r2, #22, #2
  vmsr fpscr, r3
  let_others_run
  vmrs r1, fpscr
  eors r3, r1
.irp n, ALL_FPU_REGISTERS
  vmov r1, s\n
  subs r1, #\n
  eors r1, r2
  orrs r3, r1
.endr
  vmsr fpscr, r12
  vpop {s16-s31}
  clz r0, r3  // 32 only if nothing differed
  lsrs r0, #5
  bx lr
  .size fpu_registers_survive, . - fpu_registers_survive
