//! Which pictures are wanted of a running program. The library compiles this file too.
//!
//! The library knows nothing of frames. It sees a row of steps: uploads, reads and launches. So a picture is asked
//! for by the steps that lead up to it, as many as it takes to tell it from the others in its frame.

/// It is replaced whole by each request.
pub const FILE: &str = "pictures";
/// A transfer of less holds parameters or a count. It is no step.
pub const LEAST_BYTES: u64 = 4 << 10;
pub const MOST_BYTES: u64 = 256 << 20;

/// Any other step is a launch, and goes by its kernel's name.
pub const UPLOAD: &str = "<";
pub const READ: &str = ">";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Pick {
    /// The last is the one whose picture is wanted.
    pub steps: Vec<String>,
    /// For a launch: which of its memory arguments, from 0.
    pub memory: usize,
}

/// Each process answers it once.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Request {
    pub id: u32,
    /// Each pick is looked for only once the one before has been found, so that they come from one frame.
    pub in_turn: bool,
    pub picks: Vec<Pick>,
}

impl Request {
    pub fn text(&self) -> String {
        let mut text = format!("{}\n{}\n", self.id, self.in_turn);
        for pick in &self.picks {
            text += &format!("{} {}\n", pick.memory, pick.steps.join(" "));
        }
        text
    }

    pub fn parse(text: &str) -> Option<Self> {
        let mut lines = text.lines();
        let (id, in_turn) = (lines.next()?.parse().ok()?, lines.next()?.parse().ok()?);
        let mut request = Self { id, in_turn, picks: Vec::new() };
        for line in lines {
            let (memory, steps) = line.split_once(' ')?;
            let steps = steps.split(' ').map(String::from).collect();
            request.picks.push(Pick { steps, memory: memory.parse().ok()? });
        }
        Some(request)
    }
}

/// The file in the session's folder that holds a picture's bytes until the launcher has taken them.
pub fn picture_file(pid: u32, number: u32) -> String {
    format!("picture-{pid}-{number}")
}
