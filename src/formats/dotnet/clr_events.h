// The events of the .NET runtime, which are the same in ETL and nettrace files. Neither kind describes
// them, so their layouts are built in.
#ifndef CULPRIT_FORMATS_DOTNET_CLR_EVENTS_H
#define CULPRIT_FORMATS_DOTNET_CLR_EVENTS_H

#include "formats/etw/guid.h"
#include "formats/etw/layout.h"

// Providers reuse each other's ids, so an event's code is its provider plus its id.
enum clr_provider {
    CLR_NONE,
    CLR_RUNTIME = 1 << 16,
    CLR_RUNDOWN = 2 << 16,
    CLR_PRIVATE = 3 << 16,
};

enum clr_code {
    CLR_GC_START = CLR_RUNTIME + 1,
    CLR_GC_END = CLR_RUNTIME + 2,
    CLR_RESTARTED = CLR_RUNTIME + 3,
    CLR_HEAP_STATS = CLR_RUNTIME + 4,
    CLR_RESTARTING = CLR_RUNTIME + 7,
    CLR_SUSPENDED = CLR_RUNTIME + 8,
    CLR_SUSPENDING = CLR_RUNTIME + 9,
    CLR_ALLOCATION_TICK = CLR_RUNTIME + 10,
    CLR_EXCEPTION = CLR_RUNTIME + 80,
    CLR_CONTENTION_START = CLR_RUNTIME + 81,
    CLR_STACK = CLR_RUNTIME + 82,
    CLR_CONTENTION_STOP = CLR_RUNTIME + 91,
    CLR_METHOD_LOAD = CLR_RUNTIME + 143,
    CLR_METHOD_UNLOAD = CLR_RUNTIME + 144,
    CLR_JIT_START = CLR_RUNTIME + 145,
    CLR_MODULE_LOAD = CLR_RUNTIME + 152,
    CLR_MODULE_UNLOAD = CLR_RUNTIME + 153,
    CLR_IL_MAP = CLR_RUNTIME + 190,
    CLR_HEAP_HISTORY = CLR_RUNTIME + 204,
    CLR_RUNDOWN_STACK = CLR_RUNDOWN + 0,
    CLR_METHOD_AT_START = CLR_RUNDOWN + 143,
    CLR_METHOD_AT_END = CLR_RUNDOWN + 144,
    CLR_IL_MAP_AT_START = CLR_RUNDOWN + 149,
    CLR_IL_MAP_AT_END = CLR_RUNDOWN + 150,
    CLR_MODULE_AT_START = CLR_RUNDOWN + 153,
    CLR_MODULE_AT_END = CLR_RUNDOWN + 154,
    // CLR 2, which runs .NET Framework 2.0 to 3.5, has no provider for its rundown.
    CLR_2_METHOD_AT_START = CLR_RUNTIME + 139,
    CLR_2_METHOD_AT_END = CLR_RUNTIME + 140,
    CLR_2_MODULE_AT_START = CLR_RUNTIME + 149,
    CLR_2_MODULE_AT_END = CLR_RUNTIME + 150,
};

#define CLR_GC_REASONS                                                                                       \
    "AllocSmall,Induced,LowMemory,Empty,AllocLarge,OutOfSpaceSOH,OutOfSpaceLOH,InducedNotForced,Internal,"   \
    "InducedLowMemory,InducedCompacting,LowMemoryHost,PMFullGC,LowMemoryHostBlocking,BgcTuningSOH,"          \
    "BgcTuningLOH,BgcStepping,InducedAggressive"

enum clr_provider clr_provider_by_guid(struct guid guid);
enum clr_provider clr_provider_by_name(const char *name);
const struct known_provider *clr_known_events(enum clr_provider provider);

// True for events that only serve to name and attach stacks. They are not listed in `events`.
bool clr_is_bookkeeping(uint32_t code);

#endif
