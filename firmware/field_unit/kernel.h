// A kernel of one priority, with queues and mutexes. It keeps its records under
// FreeRTOS's names and in its layout, so that tools which know that can read
// it.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { STACK_WORDS = 128, QUEUE_LENGTH = 64 };

typedef struct xLIST_ITEM {
  uint32_t xItemValue;
  struct xLIST_ITEM* pxNext;
  struct xLIST_ITEM* pxPrevious;
  struct tskTaskControlBlock* pvOwner;
  struct xLIST* pxContainer;
} Item;

typedef struct xLIST {
  uint32_t uxNumberOfItems;
  Item* pxIndex;
  /// The first three words of an Item.
  uint32_t xListEnd[3];
} List;

typedef struct tskTaskControlBlock {
  uint32_t* pxTopOfStack;
  Item xStateListItem;
  Item xEventListItem;
  uint32_t uxPriority;
  uint32_t* pxStack;
  char pcTaskName[16];
} Task;

/// Of bytes; or, with no storage, a mutex.
typedef struct QueueDefinition {
  uint8_t* pcHead;
  uint32_t written;
  struct {
    Task* xMutexHolder;
    uint32_t taken;
  } u;
  List xTasksWaitingToSend;
  List xTasksWaitingToReceive;
  uint32_t uxMessagesWaiting;
  uint32_t uxLength;
  uint32_t uxItemSize;
} Queue;

/// Only before `kernel_start`. `entry` must not return.
void kernel_add_task(const char* name, void (*entry)(void));
_Noreturn void kernel_start(void);
void kernel_sleep(uint32_t ticks);

void mutex_init(Queue* mutex);
void mutex_take(Queue* mutex);
void mutex_give(Queue* mutex);

void queue_init(Queue* queue, uint8_t storage[QUEUE_LENGTH]);
/// For a handler. A full queue drops the byte.
void queue_put(Queue* queue, uint8_t byte);
uint8_t queue_take(Queue* queue);
