/*
 * Remembers what the MPU has allowed. An RTOS programs it anew for each task,
 * and QEMU then forgets all that it knew. Here each setting keeps its own.
 */
#include "qemu/osdep.h"

#include "cpu.h"
#include "firmware/firmware.h"
#include "internals.h"

DECLARE_HOOK(get_phys_addr);

uint64_t rs_known_setting;
/* Addresses that differ only in these bits are all allowed, or none is. */
static uint32_t within_grain;

/* A board may change its map, and QEMU does not tell of changes to the SAU. */
static bool only_mpu_decides(CPUARMState* env) {
  return rs_generic && !arm_feature(env, ARM_FEATURE_M_SECURITY);
}

static uint64_t hash_mpu(CPUARMState* env) {
  uint64_t hash = rs_mix(1 + env->v7m.mpu_ctrl[M_REG_NS]);
  bool is_v8 = arm_feature(env, ARM_FEATURE_V8);
  within_grain = 31;
  for (unsigned i = 0;
       env->v7m.mpu_ctrl[M_REG_NS] != 0 && i < env_archcpu(env)->pmsav7_dregion;
       i++) {
    uint64_t base =
        is_v8 ? env->pmsav8.rbar[M_REG_NS][i] : env->pmsav7.drbar[i];
    uint32_t rest = is_v8 ? env->pmsav8.rlar[M_REG_NS][i]
                          : env->pmsav7.drsr[i] | env->pmsav7.dracr[i] << 16;
    hash = rs_mix(hash ^ (base << 32 | rest));
    /* QEMU takes regions of under 32 bytes, which no core has. */
    if (!is_v8 && (rest & 1) && extract32(rest, 1, 5) < 4) {
      within_grain = 0;
    }
  }
  return hash;
}

uint64_t rs_find_setting(CPUARMState* env) {
  static RS_KEPT uint64_t unnamed;
  rs_known_setting =
      (only_mpu_decides(env) ? hash_mpu(env) : rs_mix(++unnamed)) | 1;
  return rs_known_setting;
}

static __attribute__((noinline)) bool qemu_allows(CPUARMState* env,
                                                  uint32_t address, bool writes,
                                                  ARMMMUIdx mmu) {
  GetPhysAddrResult result = {0};
  ARMMMUFaultInfo fault = {0};
  return !REAL(get_phys_addr)(env, address,
                              writes ? MMU_DATA_STORE : MMU_DATA_LOAD, 0, mmu,
                              &result, &fault);
}

bool rs_may_access(CPUARMState* env, uint32_t address, bool writes, int mmu) {
  enum { BITS = 11 };
  static RS_KEPT uint64_t allowed[1 << BITS];
  if (!only_mpu_decides(env)) {
    return false;
  }
  if (env->v7m.mpu_ctrl[M_REG_NS] == 0) {
    return true;
  }
  uint64_t setting = rs_setting(env);
  uint64_t key = rs_mix(
      setting ^ ((uint64_t)(mmu * 2 + writes) << 32 | address | within_grain));
  uint64_t* entry = &allowed[key >> (64 - BITS)];
  if (*entry == key) {
    return true;
  }
  if (!qemu_allows(env, address, writes, mmu)) {
    return false;
  }
  *entry = key;
  return true;
}

/* A short cut for the words of exception frames. False is success. */
bool WRAP(get_phys_addr)(CPUARMState* env, vaddr address, MMUAccessType access,
                         MemOp op, ARMMMUIdx mmu, GetPhysAddrResult* result,
                         ARMMMUFaultInfo* fault) {
  if (rs_in_exception && access != MMU_INST_FETCH &&
      rs_may_access(env, address, access == MMU_DATA_STORE, mmu)) {
    result->f.phys_addr = address;
    result->f.attrs.space = ARMSS_NonSecure;
    result->f.attrs.user = regime_is_user(env, mmu);
    return false;
  }
  return REAL(get_phys_addr)(env, address, access, op, mmu, result, fault);
}
