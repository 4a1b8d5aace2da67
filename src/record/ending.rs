//! What a program's exit status says. A capture may come from either system, and their ranges do not meet.

/// Windows gives it to a program that is interrupted, or whose console is closed.
const INTERRUPTED: u32 = 0xc000_013a;
const EXCEPTIONS: [(u32, &str); 7] = [
    (0xc000_0005, "an access violation"),
    (0xc000_001d, "an illegal instruction"),
    (0xc000_0094, "a division by zero"),
    (0xc000_00fd, "a stack overflow"),
    (0xc000_0135, "a missing DLL"),
    (0xc000_0374, "a damaged heap"),
    (INTERRUPTED, "an interrupt"),
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ExitStatus(pub i32);

impl ExitStatus {
    /// What ended the program, unless it did so itself.
    pub fn cause(self) -> Option<String> {
        match self.0 {
            129..=192 => Some(format!("signal {}", self.0 - 128)),
            _ => EXCEPTIONS.iter().find(|(code, _)| *code == self.0 as u32).map(|(_, name)| name.to_string()),
        }
    }

    /// Whether someone else has ended the program, wherever it happened to be.
    pub fn is_from_outside(self) -> bool {
        /// HUP, INT, KILL, PIPE and TERM.
        const SIGNALS: [i32; 5] = [1, 2, 9, 13, 15];
        self.0 as u32 == INTERRUPTED || SIGNALS.iter().any(|signal| 128 + signal == self.0)
    }
}

impl std::fmt::Display for ExitStatus {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        if self.0 < -255 { write!(out, "{:#X}", self.0) } else { write!(out, "{}", self.0) }
    }
}
