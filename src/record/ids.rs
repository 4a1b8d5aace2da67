//! Ids of the things that a stream defines. Drivers reuse their handles; these are never reused.

use serde::{Deserialize, Serialize};

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident($int:ty), $count:ident;)*) => {
        $(
            $(#[$doc])*
            #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
            #[derive(Serialize, Deserialize)]
            pub struct $name(pub $int);
        )*

        /// How many of each thing a stream has defined so far, and so the next ids.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
        pub struct IdCounts {
            $(pub $count: $int,)*
        }
    };
}

ids! {
    /// A name, source text, option string or log, stored once.
    TextId(u32), texts;
    ThreadId(u32), threads;
    DeviceId(u32), devices;
    SiteId(u32), sites;
    /// Where a sample found a thread.
    PlaceId(u32), places;
    /// A context, queue, program, kernel or memory object.
    ObjectId(u32), objects;
    /// Something that was put in a queue.
    CommandId(u64), commands;
}

/// For the things that a capture keeps all of, in a list.
macro_rules! listed {
    ($($name:ident),*) => {$(
        impl $name {
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }
    )*};
}

listed!(TextId, ThreadId, DeviceId, SiteId, PlaceId);
