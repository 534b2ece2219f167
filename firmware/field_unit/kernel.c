#include "field_unit/kernel.h"

#include "common/runtime.h"

enum { MAX_TASKS = 4, TICK_CYCLES = 25000, LOWEST_PRIORITY = 0xff };
/// Places in a saved context: r4 to r11, and then the exception's frame.
enum { SAVED_PC = 14, SAVED_XPSR = 15, SAVED_WORDS = 16 };

#define XPSR_THUMB (1U << 24)

Task* volatile pxCurrentTCB;
static List pxReadyTasksLists[1];
static List xDelayedTaskList1;
static List xSuspendedTaskList;
static uint32_t xTickCount;

static Task tasks[MAX_TASKS];
static _Alignas(8) uint32_t stacks[MAX_TASKS][STACK_WORDS];
static unsigned task_count;
static Task* idle_task;

static Item* end_of(List* list) { return (Item*)list->xListEnd; }

static void list_init(List* list) {
  end_of(list)->pxNext = end_of(list)->pxPrevious = end_of(list);
}

/// To the end of `list`, or just out of its own.
static void move(Item* item, List* list) {
  if (item->pxContainer) {
    item->pxPrevious->pxNext = item->pxNext;
    item->pxNext->pxPrevious = item->pxPrevious;
    --item->pxContainer->uxNumberOfItems;
  }
  item->pxContainer = list;
  if (list) {
    item->pxNext = end_of(list);
    item->pxPrevious = end_of(list)->pxPrevious;
    item->pxPrevious->pxNext = end_of(list)->pxPrevious = item;
    ++list->uxNumberOfItems;
  }
}

void kernel_add_task(const char* name, void (*entry)(void)) {
  ASSERT(task_count < MAX_TASKS);
  if (task_count == 0) {
    list_init(pxReadyTasksLists);
    list_init(&xDelayedTaskList1);
    list_init(&xSuspendedTaskList);
  }
  Task* task = &tasks[task_count];
  task->pxStack = stacks[task_count++];
  task->pxTopOfStack = task->pxStack + STACK_WORDS - SAVED_WORDS;
  task->pxTopOfStack[SAVED_PC] = (uintptr_t)entry & ~1U;
  task->pxTopOfStack[SAVED_XPSR] = XPSR_THUMB;
  for (unsigned i = 0; name[i]; ++i) {
    task->pcTaskName[i] = name[i];
  }
  task->xStateListItem.pvOwner = task->xEventListItem.pvOwner = task;
  move(&task->xStateListItem, pxReadyTasksLists);
}

static void idle(void) {
  start_systick(TICK_CYCLES);
  pend_pendsv();
  for (;;) {
    wait_for_interrupt();
  }
}

void kernel_start(void) {
  kernel_add_task("IDLE", idle);
  pxCurrentTCB = idle_task = &tasks[task_count - 1];
  SCB_PRIORITY(EXCEPTION_PENDSV) = LOWEST_PRIORITY;
  SCB_PRIORITY(EXCEPTION_SYSTICK) = LOWEST_PRIORITY;
  __asm__ volatile("msr psp, %0\n msr control, %1\n isb\n bx %2"
                   :
                   : "r"(idle_task->pxStack + STACK_WORDS), "r"(2), "r"(idle));
  __builtin_unreachable();
}

/// Takes the outgoing task's stack, and gives the next one's.
__attribute__((used)) static uint32_t* switch_task(uint32_t* top) {
  disable_interrupts();
  pxCurrentTCB->pxTopOfStack = top;
  move(&idle_task->xStateListItem, pxReadyTasksLists);
  pxCurrentTCB = end_of(pxReadyTasksLists)->pxNext->pvOwner;
  move(&pxCurrentTCB->xStateListItem, pxReadyTasksLists);
  enable_interrupts();
  return pxCurrentTCB->pxTopOfStack;
}

__attribute__((naked)) void PendSV_Handler(void) {
  __asm__(
      "mrs r0, psp\n stmdb r0!, {r4-r11}\n mov r4, lr\n bl switch_task\n"
      "mov lr, r4\n ldmia r0!, {r4-r11}\n msr psp, r0\n bx lr");
}

void SysTick_Handler(void) {
  disable_interrupts();
  ++xTickCount;
  for (unsigned i = 0; i < task_count; ++i) {
    Item* item = &tasks[i].xStateListItem;
    if (item->pxContainer == &xDelayedTaskList1 &&
        (int32_t)(xTickCount - item->xItemValue) >= 0) {
      move(item, pxReadyTasksLists);
    }
  }
  pend_pendsv();
  enable_interrupts();
}

/// With interrupts disabled, as they are again when it returns.
static void block(List* state, List* event) {
  move(&pxCurrentTCB->xStateListItem, state);
  move(&pxCurrentTCB->xEventListItem, event);
  pend_pendsv();
  enable_interrupts();
  disable_interrupts();
}

void kernel_sleep(uint32_t ticks) {
  disable_interrupts();
  pxCurrentTCB->xStateListItem.xItemValue = xTickCount + ticks;
  block(&xDelayedTaskList1, NULL);
  enable_interrupts();
}

/// With interrupts disabled.
static void await_item(Queue* queue) {
  while (queue->uxMessagesWaiting == 0) {
    block(&xSuspendedTaskList, &queue->xTasksWaitingToReceive);
  }
  --queue->uxMessagesWaiting;
}

static void add_item(Queue* queue) {
  ++queue->uxMessagesWaiting;
  if (queue->xTasksWaitingToReceive.uxNumberOfItems != 0) {
    Task* task = end_of(&queue->xTasksWaitingToReceive)->pxNext->pvOwner;
    move(&task->xEventListItem, NULL);
    move(&task->xStateListItem, pxReadyTasksLists);
    pend_pendsv();
  }
}

void queue_init(Queue* queue, uint8_t storage[QUEUE_LENGTH]) {
  queue->pcHead = storage;
  queue->uxLength = storage ? QUEUE_LENGTH : 1;
  queue->uxItemSize = storage ? 1 : 0;
  list_init(&queue->xTasksWaitingToSend);
  list_init(&queue->xTasksWaitingToReceive);
}

void mutex_init(Queue* mutex) {
  queue_init(mutex, NULL);
  mutex->uxMessagesWaiting = 1;
}

void mutex_take(Queue* mutex) {
  disable_interrupts();
  await_item(mutex);
  mutex->u.xMutexHolder = pxCurrentTCB;
  enable_interrupts();
}

void mutex_give(Queue* mutex) {
  disable_interrupts();
  mutex->u.xMutexHolder = NULL;
  add_item(mutex);
  enable_interrupts();
}

void queue_put(Queue* queue, uint8_t byte) {
  if (queue->uxMessagesWaiting < QUEUE_LENGTH) {
    queue->pcHead[queue->written++ % QUEUE_LENGTH] = byte;
    add_item(queue);
  }
}

uint8_t queue_take(Queue* queue) {
  disable_interrupts();
  await_item(queue);
  const uint8_t byte = queue->pcHead[queue->u.taken++ % QUEUE_LENGTH];
  enable_interrupts();
  return byte;
}
