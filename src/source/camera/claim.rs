//! A dropped feed's reader holds its camera until the next frame wakes it. Whoever opens that camera next
//! waits for this, instead of finding it busy.

use std::sync::{Condvar, Mutex, PoisonError};

static CLAIMED: Mutex<Vec<u32>> = Mutex::new(Vec::new());
static RELEASED: Condvar = Condvar::new();

pub struct Claim(u32);

impl Claim {
    pub fn wait_for(index: u32) -> Self {
        let claimed = CLAIMED.lock().unwrap_or_else(PoisonError::into_inner);
        let free = RELEASED.wait_while(claimed, |claimed| claimed.contains(&index));
        free.unwrap_or_else(PoisonError::into_inner).push(index);
        Self(index)
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        CLAIMED.lock().unwrap_or_else(PoisonError::into_inner).retain(|&index| index != self.0);
        RELEASED.notify_all();
    }
}
