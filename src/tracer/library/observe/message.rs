//! Writes facts into a message.

/// Longer texts are cut, so that no message can fill a ring.
const LONGEST_TEXT: usize = 4 << 20;

/// Which messages are dropped first as a ring fills.
#[derive(Clone, Copy, Default)]
pub enum Priority {
    /// It only repeats an earlier one.
    Spare,
    #[default]
    Usual,
    /// Later messages mean nothing without it.
    Vital,
}

#[derive(Default)]
pub struct Message {
    pub bytes: Vec<u8>,
    pub priority: Priority,
}

impl Message {
    pub fn vital() -> Self {
        Self { bytes: Vec::new(), priority: Priority::Vital }
    }

    pub fn of(fact: Fact) -> Self {
        let mut message = Self::vital();
        message.add(fact);
        message
    }

    /// Empties it, and keeps its capacity.
    #[inline]
    pub fn restart(&mut self, priority: Priority) {
        self.bytes.clear();
        self.priority = priority;
    }
}

trait Field {
    fn put(self, out: &mut Vec<u8>);
}

macro_rules! numbers {
    ($($number:ty),*) => {$(
        impl Field for $number {
            #[inline(always)]
            fn put(self, out: &mut Vec<u8>) {
                out.extend_from_slice(&self.to_ne_bytes());
            }
        }
    )*};
}

numbers!(u8, i32, u32, u64);

impl Field for bool {
    fn put(self, out: &mut Vec<u8>) {
        out.push(self.into());
    }
}

impl Field for &[u8] {
    fn put(self, out: &mut Vec<u8>) {
        let kept = &self[..self.len().min(LONGEST_TEXT)];
        (kept.len() as u32).put(out);
        out.extend_from_slice(kept);
    }
}

macro_rules! writer {
    ($($(#[$doc:meta])* $tag:literal $name:ident { $($field:ident: $type:ty),* })*) => {
        pub enum Fact<'a> {
            $($(#[$doc])* $name { $($field: $type),* },)*
        }

        impl Message {
            #[inline(always)]
            pub fn add(&mut self, fact: Fact) {
                match fact {
                    $(Fact::$name { $($field),* } => {
                        self.bytes.push($tag);
                        $($field.put(&mut self.bytes);)*
                    })*
                }
            }
        }
    };
}

with_facts!(writer);
