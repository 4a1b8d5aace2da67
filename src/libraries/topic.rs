//! What advice can be about.

/// In a piece of advice, `{}` stands for what the rule names: a kernel, an option or a kind of object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Topic {
    NoLaunch,
    NoGpu,
    IdleGpu,
    /// With the remedy for its status.
    FailedCall,
    Leak,
    Rebuild,
    ChangingOption,
    ChangingSource,
    ContextChurn,
    KernelChurn,
    BufferChurn,
    RoundTrip,
    RedundantUpload,
    TinyTransfers,
    ReadAfterEachStep,
    NeedlessWaits,
    Polling,
    DebugBuild,
    SmallGroups,
    AwkwardGlobalSize,
    Drift,
    TransfersInTurn,
    HostInTurn,
    PageableMemory,
    SetUp,
    UnusedPrograms,
    WarmUp,
    KernelBound,
    HostBound,
    LaunchBound,
    TransferBound,
    CpuFallback,
    NetworkOnCpu,
    /// What the library does within one call, and its user cannot change.
    InsideOneCall,
}
