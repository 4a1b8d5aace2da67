//! Reads the library's messages.

/// The facts of a message, as far as they are sound.
#[derive(Clone)]
pub struct Facts<'a>(&'a [u8]);

/// The messages in what was drained from a ring.
pub fn messages(mut bytes: &[u8]) -> impl Iterator<Item = Facts<'_>> {
    std::iter::from_fn(move || <&[u8]>::take(&mut bytes).map(Facts))
}

trait Field<'a>: Sized {
    fn take(bytes: &mut &'a [u8]) -> Option<Self>;
}

macro_rules! numbers {
    ($($number:ty),*) => {$(
        impl Field<'_> for $number {
            #[inline]
            fn take(bytes: &mut &[u8]) -> Option<Self> {
                let (number, rest) = bytes.split_first_chunk()?;
                *bytes = rest;
                Some(Self::from_ne_bytes(*number))
            }
        }
    )*};
}

numbers!(u8, i32, u32, u64);

impl Field<'_> for bool {
    fn take(bytes: &mut &[u8]) -> Option<Self> {
        u8::take(bytes).map(|byte| byte != 0)
    }
}

impl<'a> Field<'a> for &'a [u8] {
    fn take(bytes: &mut &'a [u8]) -> Option<Self> {
        let length = u32::take(bytes)?;
        bytes.split_off(..length as usize)
    }
}

macro_rules! reader {
    ($($(#[$doc:meta])* $tag:literal $name:ident { $($field:ident: $type:ty),* })*) => {
        #[derive(Clone, Copy)]
        pub enum Fact<'a> {
            $($(#[$doc])* $name { $($field: $type),* },)*
        }

        impl<'a> Iterator for Facts<'a> {
            type Item = Fact<'a>;

            #[inline]
            fn next(&mut self) -> Option<Fact<'a>> {
                let bytes = &mut self.0;
                match u8::take(bytes)? {
                    $($tag => Some(Fact::$name { $($field: Field::take(bytes)?),* }),)*
                    _ => None,
                }
            }
        }
    };
}

with_facts!(reader);
