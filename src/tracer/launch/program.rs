//! The traced program: what it is started with, and how it is stopped.

use std::fs::File;
use std::io;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use super::output::Output;
use super::session::Session;
use super::system::{self, Process};
use crate::libraries;
use crate::record::Fix;
use crate::tracer::protocol::layout::KEPT_BYTES_VARIABLE;
use crate::tracer::{Console, Launch, STDOUT_FILE, Stop, Stopper, TraceError};

const GRACE: Duration = Duration::from_secs(3);

pub struct TracedProgram {
    process: Process,
    /// Present if the console is captured.
    pub output: Option<Output>,
    stopper: Stopper,
    asked_to_stop: Option<Instant>,
}

impl TracedProgram {
    /// `pipes` are its input, output and errors, in place of the launch's console.
    pub fn start(
        launch: &Launch,
        session: &Session,
        pipes: Option<[Stdio; 3]>,
        stopper: Stopper,
    ) -> Result<Self, TraceError> {
        let library = system::unpack(session.folder())?;
        let mut command = Command::new(system::program(launch));
        if launch.fixes.iter().any(Fix::needs_source) {
            command.envs(libraries::WITHOUT_BINARY_CACHES);
        }
        command.args(&launch.command[1..]).envs(launch.environment.iter().cloned());
        for (name, value) in system::environment(launch, &library, session.folder()) {
            log::debug!("the program gets {name}={}", value.display());
            command.env(name, value);
        }
        if let Some(folder) = &launch.folder {
            command.current_dir(folder);
        }
        let shares_console = pipes.is_none() && launch.console != Console::Captured;
        let mut output = None;
        match (pipes, launch.console) {
            (Some([input, out, errors]), _) => drop(command.stdin(input).stdout(out).stderr(errors)),
            (None, Console::Shared) => {}
            (None, Console::StdoutToStderr) => drop(command.stdout(io::stderr())),
            (None, Console::Captured) => {
                let output = output.insert(Output::new()?);
                command.stdin(Stdio::null()).stdout(output.writer()?).stderr(output.writer()?);
            }
        }
        if let Some(folder) = &launch.check_output_in {
            command.env(KEPT_BYTES_VARIABLE, folder).stdout(File::create(folder.join(STDOUT_FILE))?);
        }
        let process = Process::start(command, shares_console, &library, &stopper)?;
        log::debug!("started {} as process {}", launch.command[0].display(), process.id());
        Ok(Self { process, output, stopper, asked_to_stop: None })
    }

    pub fn id(&self) -> u32 {
        self.process.id()
    }

    /// Acts on requests to stop, and returns the exit status if there is one within `patience`.
    pub fn wait(&mut self, patience: Duration) -> Option<i32> {
        if let Some(status) = self.process.wait(patience) {
            return Some(status);
        }
        let stop = match (self.stopper.wish()?, self.asked_to_stop) {
            (Stop::Kill, _) => Stop::Kill,
            (stop, None) => stop,
            (_, Some(since)) if since.elapsed() < GRACE => return None,
            (_, Some(_)) => Stop::Kill,
        };
        self.asked_to_stop.get_or_insert_with(Instant::now);
        self.process.stop(stop);
        None
    }
}
