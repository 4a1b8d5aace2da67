//! Sixteen bytes in one register, for code that is too long for the compiler to vectorise by itself.

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bytes16(pub [u8; 16]);

#[cfg(target_arch = "x86_64")]
impl Bytes16 {
    /// The lower and the higher of each lane.
    #[inline(always)]
    pub fn ordered(self, other: Self) -> (Self, Self) {
        use std::arch::x86_64::{_mm_max_epu8, _mm_min_epu8};
        let (a, b) = (bytemuck::cast(self.0), bytemuck::cast(other.0));
        // SAFETY: every x86-64 processor has SSE2.
        let (low, high) = unsafe { (_mm_min_epu8(a, b), _mm_max_epu8(a, b)) };
        (Self(bytemuck::cast(low)), Self(bytemuck::cast(high)))
    }
}

#[cfg(not(target_arch = "x86_64"))]
impl Bytes16 {
    /// The lower and the higher of each lane.
    #[inline(always)]
    pub fn ordered(self, other: Self) -> (Self, Self) {
        use std::array::from_fn;
        (Self(from_fn(|i| self.0[i].min(other.0[i]))), Self(from_fn(|i| self.0[i].max(other.0[i]))))
    }
}
