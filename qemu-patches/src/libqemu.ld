/*
 * Gathers QEMU's and GLib's variables on pages of their own, for the snapshot.
 * Coverage counters stay outside, and so does what TCG knows of its translations.
 */
SECTIONS {
  .ringside.kept : {
    *(.ringside.kept)
    */tcg_tcg.c*.o(.data .data.* .bss .bss.*)
    *.p/tcg_region.c.o(.data .data.* .bss .bss.*)
    *.p/accel_tcg_tb-maint.c.o(.data .data.* .bss .bss.*)
    *.p/accel_tcg_translate-all.c.o(.data .data.* .bss .bss.*)
  }
  .ringside.statics : ALIGN(4096) {
    HIDDEN(rs_statics_start = .);
    /* What most inputs write lies together, since a restore costs by the page. */
    *.p/system_runstate.c*.o(.data .bss)
    */system_cpus.c*.o(.data .bss)
    */system_memory.c*.o(.data .bss)
    *.p/monitor_monitor.c.o(.data .bss)
    *.p/job.c.o(.data .bss)
    */block_block-backend.c*.o(.data .bss)
    */block_io.c*.o(.data .bss)
    */util_aio-wait.c*.o(.data .bss)
    */util_qemu-timer.c*.o(.data .bss)
    *libglib-2.0.a:gutils.c.o(.data .bss)
    *libglib-2.0.a:gmain.c.o(.data .bss)
    */rs_*(EXCLUDE_FILE(*/rs_areas.c* */rs_events.c* */rs_far_ends.c*) .data .bss)
    */rs_events.c*(.data .bss)
    *(.data .data.* .bss .bss.* COMMON)
    . = ALIGN(4096);
    HIDDEN(rs_statics_end = .);
  }
} INSERT AFTER .dynamic;
