#include "formats/dotnet/clr_events.h"

#define INSTANCE " ClrInstanceID:u16 "
#define GC_REASON " Reason:u32=" CLR_GC_REASONS " "
#define ALLOCATION_KIND " AllocationKind:u32=Small,Large,Pinned "
#define HEAP_NUMBER "HeapNum:u32" INSTANCE
#define GLOBAL_HISTORY                                                                                       \
    "FinalYoungestDesired:u64 NumHeaps:i32 CondemnedGeneration:u32 Gen0ReductionCount:u32" GC_REASON         \
    "GlobalMechanisms:u32|Concurrent,Compaction,Promotion,Demotion,CardBundles,Elevation" INSTANCE
#define METHOD_NAME " MethodNamespace:wstr MethodName:wstr MethodSignature:wstr "
#define METHOD_CODE                                                                                          \
    "MethodID:x64 ModuleID:x64 MethodStartAddress:x64 MethodSize:u32 MethodToken:x32 "                       \
    "MethodFlags:u32|Dynamic,Generic,HasSharedGenericCode,Jitted,JitHelper,ProfilerRejectedPrecompiledCode," \
    "ReadyToRunRejectedPrecompiledCode "
#define METHOD METHOD_CODE INSTANCE "ReJITID:u64"
#define VERBOSE_METHOD METHOD_CODE METHOD_NAME INSTANCE "ReJITID:u64"
#define MODULE_FILES                                                                                         \
    " ModuleFlags:u32|DomainNeutral,Native,Dynamic,Manifest,IbcOptimized,ReadyToRunModule,"                  \
    "PartialReadyToRunModule :u32 ModuleILPath:wstr ModuleNativePath:wstr" INSTANCE
#define DOMAIN_MODULE "ModuleID:x64 AssemblyID:x64 AppDomainID:x64" MODULE_FILES
#define MODULE                                                                                               \
    "ModuleID:x64 AssemblyID:x64" MODULE_FILES "ManagedPdbSignature:guid ManagedPdbAge:u32 "                 \
    "ManagedPdbBuildPath:wstr NativePdbSignature:guid NativePdbAge:u32 NativePdbBuildPath:wstr "             \
    "NativeBuildId:wstr"
#define MODULE_RANGE "ClrInstanceID:u16 ModuleID:x64 RangeBegin:u32 RangeSize:u32 RangeType:u8"
#define ASSEMBLY_NAME                                                                                        \
    " AssemblyFlags:u32|DomainNeutral,Dynamic,Native,Collectible,ReadyToRun FullyQualifiedAssemblyName:wstr"
#define ASSEMBLY "AssemblyID:x64 AppDomainID:x64 BindingID:x64" ASSEMBLY_NAME INSTANCE
#define FIRST_ASSEMBLY "AssemblyID:x64 AppDomainID:x64" ASSEMBLY_NAME
#define SUSPEND_REASONS                                                                                      \
    "SuspendOther,SuspendForGC,SuspendForAppDomainShutdown,SuspendForCodePitching,SuspendForShutdown,"       \
    "SuspendForDebugger,SuspendForGCPrep,SuspendForDebuggerSweep"
#define SAMPLED_ALLOCATION                                                                                   \
    "Address:ptr TypeID:ptr ObjectCountForTypeSample:u32 TotalSizeForTypeSample:u64" INSTANCE
#define APP_DOMAIN                                                                                           \
    "AppDomainID:x64 AppDomainFlags:u32|Default,Executable,Shared AppDomainName:wstr "                       \
    "AppDomainIndex:u32" INSTANCE
#define RUNTIME                                                                                              \
    INSTANCE "Sku:u16|DesktopClr,CoreClr,Mono BclMajorVersion:u16 BclMinorVersion:u16 BclBuildNumber:u16 "   \
             "BclQfeNumber:u16 VMMajorVersion:u16 VMMinorVersion:u16 VMBuildNumber:u16 VMQfeNumber:u16 "     \
             "StartupFlags:u32|CONCURRENT_GC,LOADER_OPTIMIZATION_SINGLE_DOMAIN,"                             \
             "LOADER_OPTIMIZATION_MULTI_DOMAIN,,LOADER_SAFEMODE,,,,LOADER_SETPREFERENCE,,,,SERVER_GC,HOARD_" \
             "GC_VM "                                                                                        \
             "StartupMode:u8|ManagedExe,HostedClr,IjwDll,ComActivated,Other CommandLine:wstr "               \
             "ComObjectGuid:guid RuntimeDllPath:wstr"
#define THREAD "ManagedThreadID:x64 AppDomainID:x64 Flags:x32 ManagedThreadIndex:u32 OSThreadID:u32" INSTANCE
#define WORKER_COUNTS "ActiveWorkerThreadCount:u32 RetiredWorkerThreadCount:u32" INSTANCE
#define IO_THREAD_COUNTS "IOThreadCount:u32 RetiredIOThreadCount:u32" INSTANCE
#define OVERLAPPED "NativeOverlapped:ptr Overlapped:ptr "
#define HANDLER "EntryEIP:x64 MethodID:x64 MethodName:wstr" INSTANCE
#define TIERED_SETTINGS INSTANCE "Flags:u32|QuickJit,QuickJitForLoops,TieredPGO,ReadyToRun"
#define CHECKPOINT INSTANCE "Name:wstr Timestamp:i64"
#define BINDING                                                                                              \
    "AppDomainID:u32 LoadContextID:u32 FromLoaderCache:u32 DynamicLoad:u32 AssemblyCodebase:wstr "           \
    "AssemblyName:wstr" INSTANCE

// The names are PerfView's.
static const struct known_event runtime_events[] = {
    {1, "GC/Start",
     "Count:u32 Depth:u32" GC_REASON "Type:u32=NonConcurrentGC,BackgroundGC,ForegroundGC" INSTANCE
     "ClientSequenceNumber:u64",
     "Count:u32" GC_REASON},
    {2, "GC/Stop", "Count:u32 Depth:u32" INSTANCE, "Count:u32 Depth:u16"},
    {3, "GC/RestartEEStop", INSTANCE},
    {4, "GC/HeapStats",
     "GenerationSize0:u64 TotalPromotedSize0:u64 GenerationSize1:u64 TotalPromotedSize1:u64 "
     "GenerationSize2:u64 TotalPromotedSize2:u64 GenerationSize3:u64 TotalPromotedSize3:u64 "
     "FinalizationPromotedSize:u64 FinalizationPromotedCount:u64 PinnedObjectCount:u32 SinkBlockCount:u32 "
     "GCHandleCount:u32" INSTANCE "GenerationSize4:u64 TotalPromotedSize4:u64"},
    {5, "GC/CreateSegment",
     "Address:x64 Size:u64 Type:u32=SmallObjectHeap,LargeObjectHeap,ReadOnlyHeap,PinnedObjectHeap" INSTANCE},
    {6, "GC/FreeSegment", "Address:x64" INSTANCE},
    {7, "GC/RestartEEStart", INSTANCE},
    {8, "GC/SuspendEEStop", INSTANCE},
    {9, "GC/SuspendEEStart", "Reason:u32=" SUSPEND_REASONS " Count:i32" INSTANCE,
     "Reason:u16=" SUSPEND_REASONS},
    {10, "GC/AllocationTick",
     "AllocationAmount:u32" ALLOCATION_KIND INSTANCE
     "AllocationAmount64:u64 TypeID:ptr TypeName:wstr HeapIndex:u32 Address:ptr ObjectSize:u64"},
    {11, "GC/CreateConcurrentThread", INSTANCE},
    {12, "GC/TerminateConcurrentThread", INSTANCE},
    {13, "GC/FinalizersStop", "Count:u32" INSTANCE},
    {14, "GC/FinalizersStart", INSTANCE},
    {15, "Type/BulkType",
     "Count:u32" INSTANCE
     "Values:{[Count] TypeID:x64 ModuleID:x64 TypeNameID:x32 Flags:x32 CorElementType:u8 "
     "Name:wstr TypeParameterCount:u32 TypeParameters:x64[TypeParameterCount] }"},
    {20, "GC/SampledObjectAllocation", SAMPLED_ALLOCATION},
    {21, "GC/BulkSurvivingObjectRanges", "Index:u32 Count:u32" INSTANCE ":rest"},
    {22, "GC/BulkMovedObjectRanges", "Index:u32 Count:u32" INSTANCE ":rest"},
    {23, "GC/GenerationRange",
     "Generation:u8 RangeStart:ptr RangeUsedLength:u64 RangeReservedLength:u64" INSTANCE},
    {25, "GC/MarkStackRoots", HEAP_NUMBER},
    {26, "GC/MarkFinalizeQueueRoots", HEAP_NUMBER},
    {27, "GC/MarkHandles", HEAP_NUMBER},
    {28, "GC/MarkCards", HEAP_NUMBER},
    {29, "GC/FinalizeObject", "TypeID:ptr ObjectID:ptr" INSTANCE},
    {30, "GC/SetGCHandle", "HandleID:ptr ObjectID:ptr Kind:u32 Generation:u32 AppDomainID:x64" INSTANCE},
    {31, "GC/DestroyGCHandle", "HandleID:ptr" INSTANCE},
    {32, "GC/SampledObjectAllocation", SAMPLED_ALLOCATION}, // at the lower rate
    {33, "GC/PinObjectAtGCTime", "HandleID:ptr ObjectID:ptr ObjectSize:u64 TypeName:wstr" INSTANCE},
    {35, "GC/Triggered", GC_REASON INSTANCE},
    {39, "GC/DynamicEvent", "Name:wstr DataSize:u32 Data:bytes(DataSize)" INSTANCE},
    {44, "IOThreadCreation/Start", IO_THREAD_COUNTS},
    {45, "IOThreadCreation/Stop", IO_THREAD_COUNTS},
    {50, "ThreadPoolWorkerThread/Start", WORKER_COUNTS},
    {51, "ThreadPoolWorkerThread/Stop", WORKER_COUNTS},
    {54, "ThreadPoolWorkerThreadAdjustment/Sample", "Throughput:f64" INSTANCE},
    {55, "ThreadPoolWorkerThreadAdjustment/Adjustment",
     "AverageThroughput:f64 NewWorkerThreadCount:u32 Reason:u32=Warmup,Initializing,RandomMove,ClimbingMove,"
     "ChangePoint,Stabilizing,Starvation,ThreadTimedOut,CooperativeBlocking" INSTANCE},
    {56, "ThreadPoolWorkerThreadAdjustment/Stats",
     "Duration:f64 Throughput:f64 ThreadWave:f64 ThroughputWave:f64 ThroughputErrorEstimate:f64 "
     "AverageThroughputErrorEstimate:f64 ThroughputRatio:f64 Confidence:f64 NewControlSetting:f64 "
     "NewThreadWaveMagnitude:u16" INSTANCE},
    {57, "ThreadPoolWorkerThread/Wait", WORKER_COUNTS},
    {60, "ThreadPoolWorkingThreadCount/Start", "Count:u32" INSTANCE},
    {61, "ThreadPool/Enqueue", "WorkID:ptr" INSTANCE},
    {62, "ThreadPool/Dequeue", "WorkID:ptr" INSTANCE},
    {63, "ThreadPool/IOEnqueue", OVERLAPPED "MultiDequeues:bool" INSTANCE},
    {64, "ThreadPool/IODequeue", OVERLAPPED INSTANCE},
    {65, "ThreadPool/IOPack", OVERLAPPED INSTANCE},
    {70, "Thread/Creating", "ID:ptr" INSTANCE},
    {71, "Thread/Running", "ID:ptr" INSTANCE},
    {80, "Exception/Start",
     "ExceptionType:wstr ExceptionMessage:wstr ExceptionEIP:ptr ExceptionHRESULT:i32 "
     "ExceptionFlags:u16|HasInnerException,Nested,ReThrown,CorruptedState,CLSCompliant" INSTANCE},
    {81, "Contention/Start",
     "ContentionFlags:u8=Managed,Native" INSTANCE "LockID:ptr AssociatedObjectID:ptr LockOwnerThreadID:u64"},
    {85, "AppDomainResourceManagement/ThreadCreated", THREAD},
    {86, "AppDomainResourceManagement/ThreadTerminated", "ManagedThreadID:x64 AppDomainID:x64" INSTANCE},
    {87, "AppDomainResourceManagement/DomainEnter", "ManagedThreadID:x64 AppDomainID:x64" INSTANCE},
    {91, "Contention/Stop", "ContentionFlags:u8=Managed,Native" INSTANCE "DurationNs:f64"},
    {141, "Method/Load", METHOD},
    {142, "Method/Unload", METHOD},
    {143, "Method/LoadVerbose", VERBOSE_METHOD},
    {144, "Method/UnloadVerbose", VERBOSE_METHOD},
    {145, "Method/JittingStarted",
     "MethodID:x64 ModuleID:x64 MethodToken:x32 MethodILSize:u32" METHOD_NAME INSTANCE},
    {146, "Method/MemoryAllocatedForJitCode",
     "MethodID:x64 ModuleID:x64 JitHotCodeRequestSize:u64 JitRODataRequestSize:u64 "
     "AllocatedSizeForJitCode:u64 "
     "JitAllocFlag:u32" INSTANCE},
    {149, "Loader/ModuleDCStartV2", MODULE},
    {150, "Loader/ModuleDCStopV2", MODULE},
    {151, "Loader/DomainModuleLoad", DOMAIN_MODULE},
    {152, "Loader/ModuleLoad", MODULE},
    {153, "Loader/ModuleUnload", MODULE},
    {154, "Loader/AssemblyLoad", ASSEMBLY, FIRST_ASSEMBLY},
    {155, "Loader/AssemblyUnload", ASSEMBLY, FIRST_ASSEMBLY},
    {156, "Loader/AppDomainLoad", APP_DOMAIN},
    {157, "Loader/AppDomainUnload", APP_DOMAIN},
    {158, "ClrPerfTrack/ModuleRangeLoad", MODULE_RANGE},
    {159, "Method/R2RGetEntryPoint", "MethodID:x64" METHOD_NAME "EntryPoint:x64" INSTANCE},
    {160, "Method/R2RGetEntryPointStart", "MethodID:x64" INSTANCE},
    {187, "Runtime/Start", RUNTIME},
    {200, "GC/IncreaseMemoryPressure", "BytesAllocated:u64" INSTANCE},
    {201, "GC/DecreaseMemoryPressure", "BytesFreed:u64" INSTANCE},
    {202, "GC/MarkWithType", HEAP_NUMBER "Type:u32 Promoted:u64"},
    {203, "GC/Join", "Heap:i32 JoinTime:u32 JoinType:u32" INSTANCE "JoinID:i32"},
    {204, "GC/PerHeapHistory",
     INSTANCE
     "FreeListAllocated:size FreeListRejected:size EndOfSegAllocated:size CondemnedAllocated:size "
     "PinnedAllocated:size PinnedAllocatedAdvance:size RunningFreeListEfficiency:u32 "
     "CondemnReasons0:u32 CondemnReasons1:u32 CompactMechanisms:x32 ExpandMechanisms:x32 HeapIndex:u32 "
     "ExtraGen0Commit:size Count:u32 Generations:{[Count] SizeBefore:size FreeListSpaceBefore:size "
     "FreeObjSpaceBefore:size SizeAfter:size FreeListSpaceAfter:size FreeObjSpaceAfter:size In:size "
     "PinnedSurv:size NonePinnedSurv:size NewAllocation:size }"},
    {205, "GC/GlobalHeapHistory",
     GLOBAL_HISTORY "PauseMode:u32=Batch,Interactive,LowLatency,SustainedLowLatency,NoGC MemoryPressure:u32 "
                    "CondemnReasons0:u32 CondemnReasons1:u32 Count:u32 Times:u32[Count]"},
    {208, "GC/LOHCompact", INSTANCE "Count:u16 :rest"},
    {209, "GC/FitBucketInfo",
     INSTANCE "BucketKind:u16=LargestFreeListItems,PlugsInCondemned TotalSize:u64 Count:u16 :rest"},
    {250, "ExceptionCatch/Start", HANDLER},
    {251, "ExceptionCatch/Stop", ""},
    {252, "ExceptionFinally/Start", HANDLER},
    {253, "ExceptionFinally/Stop", ""},
    {254, "ExceptionFilter/Start", HANDLER},
    {255, "ExceptionFilter/Stop", ""},
    {256, "Exception/Stop", ""},
    {280, "TieredCompilation/Settings", TIERED_SETTINGS},
    {281, "TieredCompilation/Pause", INSTANCE},
    {282, "TieredCompilation/Resume", INSTANCE "NewMethodCount:u32"},
    {283, "TieredCompilation/BackgroundJitStart", INSTANCE "PendingMethodCount:u32"},
    {284, "TieredCompilation/BackgroundJitStop", INSTANCE "PendingMethodCount:u32 JittedMethodCount:u32"},
    {300, "ExecutionCheckpoint/ExecutionCheckpoint", CHECKPOINT},
};

static const struct known_event rundown_events[] = {
    {10, "GC/SettingsRundown",
     "HardLimit:u64 LOHThreshold:u64 PhysicalMemoryConfig:u64 Gen0MinBudgetConfig:u64 "
     "Gen0MaxBudgetConfig:u64 "
     "HighMemPercentConfig:u32 "
     "BitSettings:u32|GCSettingsConcurrent,GCSettingsLargePages,GCSettingsFrozenSegs,"
     "GCSettingsHardLimitConfig,GCSettingsNoAffinitize" INSTANCE},
    {141, "Method/DCStart", METHOD},
    {142, "Method/DCStop", METHOD},
    {145, "Method/DCStartComplete", INSTANCE},
    {146, "Method/DCStopComplete", INSTANCE},
    {147, "Method/DCStartInit", INSTANCE},
    {148, "Method/DCStopInit", INSTANCE},
    {151, "Loader/DomainModuleDCStart", DOMAIN_MODULE},
    {152, "Loader/DomainModuleDCStop", DOMAIN_MODULE},
    {153, "Loader/ModuleDCStart", MODULE},
    {154, "Loader/ModuleDCStop", MODULE},
    {155, "Loader/AssemblyDCStart", ASSEMBLY, FIRST_ASSEMBLY},
    {156, "Loader/AssemblyDCStop", ASSEMBLY, FIRST_ASSEMBLY},
    {157, "Loader/AppDomainDCStart", APP_DOMAIN},
    {158, "Loader/AppDomainDCStop", APP_DOMAIN},
    {159, "Loader/ThreadDCStop", THREAD},
    {160, "ClrPerfTrack/ModuleRangeDCStart", MODULE_RANGE},
    {161, "ClrPerfTrack/ModuleRangeDCStop", MODULE_RANGE},
    {187, "Runtime/Start", RUNTIME},
    {280, "TieredCompilationRundown/SettingsDCStart", TIERED_SETTINGS},
    {300, "ExecutionCheckpointRundown/ExecutionCheckpointDCEnd", CHECKPOINT},
};

static const struct known_event private_events[] = {
    {2, "GC/Settings", "SegmentSize:u64 LargeObjectSegmentSize:u64 ServerGC:bool" INSTANCE},
    {4, "GC/PerHeapHistory"}, // its layout changes with every release
    {5, "GC/GlobalHeapHistory", GLOBAL_HISTORY},
    {7, "GC/MarkStackRoots", HEAP_NUMBER},
    {8, "GC/MarkFinalizeQueueRoots", HEAP_NUMBER},
    {9, "GC/MarkHandles", HEAP_NUMBER},
    {10, "GC/MarkCards", HEAP_NUMBER},
    {11, "GC/BGCStart", INSTANCE},
    {12, "GC/BGC1stNonConStop", INSTANCE},
    {13, "GC/BGC1stConStop", INSTANCE},
    {14, "GC/BGC2ndNonConStart", INSTANCE},
    {15, "GC/BGC2ndNonConStop", INSTANCE},
    {16, "GC/BGC2ndConStart", INSTANCE},
    {17, "GC/BGC2ndConStop", INSTANCE},
    {20, "GC/BGCDrainMark", "Objects:u64" INSTANCE},
    {21, "GC/BGCRevisit", "Pages:u64 Objects:u64 IsLarge:u32" INSTANCE},
    {26, "GC/BGC1stSweepEnd", "GenNumber:u32" INSTANCE},
    {159, "Binding/BindingPhaseStart", BINDING},
    {160, "Binding/BindingPhaseStop", BINDING},
    {161, "Binding/NgenPhaseStart", BINDING},
    {162, "Binding/NgenPhaseStop", BINDING},
    {163, "Binding/LookupAndProbingPhaseStart", BINDING},
    {164, "Binding/LookupAndProbingPhaseStop", BINDING},
    {165, "Binding/LoaderPhaseStart", BINDING},
    {166, "Binding/LoaderPhaseStop", BINDING},
    {167, "Binding/DownloadPhaseStart", BINDING},
    {168, "Binding/DownloadPhaseStop", BINDING},
    {169, "Binding/LoaderCatchCallStart", BINDING},
    {170, "Binding/LoaderCatchCallStop", BINDING},
    {171, "Binding/LoaderAssemblyInitPhaseStart", BINDING},
    {172, "Binding/LoaderAssemblyInitPhaseStop", BINDING},
    {173, "Binding/LoaderMappingPhaseStart", BINDING},
    {174, "Binding/LoaderMappingPhaseStop", BINDING},
    {175, "Binding/LoaderDeliverEventPhaseStart", BINDING},
    {176, "Binding/LoaderDeliverEventsPhaseStop", BINDING},
    {188, "NgenBinder/NgenBind", INSTANCE "BindingID:x64 ReasonCode:u32 AssemblyName:wstr"},
    {196, "Binding/FusionMessage", INSTANCE "Prepend:bool Message:wstr"},
    {199, "GC/PinPlugAtGCTime", "PlugStart:ptr PlugEnd:ptr GapBeforeSize:size" INSTANCE},
};

static const struct {
    enum clr_provider provider;
    struct guid guid;
    struct known_provider known;
} PROVIDERS[] = {
    {CLR_RUNTIME,
     GUID_OF(0xe13c0d23, 0xccbc, 0x4e12, 0x931bd9cc2eee27e4),
     {"Microsoft-Windows-DotNETRuntime", runtime_events, COUNT_OF(runtime_events)}},
    {CLR_RUNDOWN,
     GUID_OF(0xa669021c, 0xc450, 0x4609, 0xa0355af59af4df18),
     {"Microsoft-Windows-DotNETRuntimeRundown", rundown_events, COUNT_OF(rundown_events)}},
    {CLR_PRIVATE,
     GUID_OF(0x763fd754, 0x7086, 0x4dfe, 0x95ebc01a46faf4ca),
     {"Microsoft-Windows-DotNETRuntimePrivate", private_events, COUNT_OF(private_events)}},
};

enum clr_provider clr_provider_by_guid(struct guid guid)
{
    for (size_t i = 0; i < COUNT_OF(PROVIDERS); i++)
        if (guid_equal(PROVIDERS[i].guid, guid))
            return PROVIDERS[i].provider;
    return CLR_NONE;
}

enum clr_provider clr_provider_by_name(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(PROVIDERS); i++)
        if (strcmp(PROVIDERS[i].known.name, name) == 0)
            return PROVIDERS[i].provider;
    return CLR_NONE;
}

const struct known_provider *clr_known_events(enum clr_provider provider)
{
    for (size_t i = 0; i < COUNT_OF(PROVIDERS); i++)
        if (PROVIDERS[i].provider == provider)
            return &PROVIDERS[i].known;
    return NULL;
}

bool clr_is_bookkeeping(uint32_t code)
{
    return code == CLR_STACK || code == CLR_RUNDOWN_STACK || code == CLR_IL_MAP ||
           code == CLR_IL_MAP_AT_START || code == CLR_IL_MAP_AT_END || code == CLR_METHOD_AT_START ||
           code == CLR_METHOD_AT_END || code == CLR_2_METHOD_AT_START || code == CLR_2_METHOD_AT_END;
}
