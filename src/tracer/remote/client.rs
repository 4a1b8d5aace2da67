//! The near end: makes a trace on another machine look like one on this.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::ChildStdout;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, SyncSender, channel, sync_channel};
use std::thread;
use std::time::{Duration, Instant};

use super::messages::{self, GREETING, Job, Order, Reply, SentFix, VERSION};
use super::ssh::{self, Ssh};
use crate::tracer::{Console, Launch, Snapshot, Stopper, Switches, Trace, TraceError, TraceEvent};

const QUEUED_EVENTS: usize = 512;
const POLL_INTERVAL: Duration = Duration::from_millis(20);
const INPUT_BYTES: usize = 64 << 10;
/// Once the program has been told to stop, a far end that is silent for this long is given up.
const SILENCE: Duration = Duration::from_secs(10);

type Orders = Sender<(Order, Vec<u8>)>;

/// What the thread that reads the replies tells the one in charge.
enum News {
    Heard,
    Exited(i32),
    Failed(String),
    Disconnected,
}

pub fn start(launch: &Launch, host: &str) -> Result<Trace, TraceError> {
    if launch.check_output_in.is_some() || launch.lift.is_some() || launch.without_sampling {
        return Err(TraceError::OnlyThere(host.into()));
    }
    let console = launch.console;
    let (ssh, mut input, output) =
        Ssh::start(host, console != Console::Captured).map_err(TraceError::NoSsh)?;
    let (orders, queued_orders) = channel::<(Order, Vec<u8>)>();
    orders.send((Order::Start(Box::new(Job::of(launch))), Vec::new())).ok();
    thread::spawn(move || {
        queued_orders.iter().try_for_each(|(order, bytes)| messages::send(&mut input, &order, &bytes))
    });
    let ((sender, events), (tell, news)) = (sync_channel(QUEUED_EVENTS), channel());
    let trace = Trace { events, stopper: Stopper::default(), switches: Switches::default() };
    let hearing =
        Hearing { console, events: sender.clone(), orders: orders.clone(), stopper: trace.stopper.clone() };
    thread::spawn(move || tell.send(hearing.run(output, &tell).unwrap_or(News::Disconnected)));
    let connection = Connection {
        host: host.into(),
        ssh,
        console,
        events: sender,
        orders,
        stopper: trace.stopper.clone(),
        switches: trace.switches.clone(),
        last_remark: String::new(),
    };
    thread::spawn(move || connection.run(&news));
    Ok(trace)
}

struct Connection {
    host: String,
    ssh: Ssh,
    console: Console,
    events: SyncSender<TraceEvent>,
    orders: Orders,
    stopper: Stopper,
    switches: Switches,
    last_remark: String,
}

impl Connection {
    fn run(mut self, news: &Receiver<News>) {
        let last = self.follow(news).map_or_else(
            |why| TraceEvent::Failed(TraceError::Remote { host: self.host.clone(), why }),
            TraceEvent::Exited,
        );
        self.events.send(last).ok();
    }

    /// Passes requests on until the program has ended, and returns its status.
    fn follow(&mut self, news: &Receiver<News>) -> Result<i32, String> {
        let (mut heard_at, mut sent_stop) = (None, None);
        let last = loop {
            match news.recv_timeout(POLL_INTERVAL) {
                Ok(News::Heard) => heard_at = Some(Instant::now()),
                Err(RecvTimeoutError::Timeout) => {}
                last => break last.unwrap_or(News::Disconnected),
            }
            self.show_remarks(Duration::ZERO);
            let requests = self.switches.take();
            if let Some(fixes) = requests.fixes {
                self.order(Order::Fixes(fixes.iter().map(SentFix::of).collect()));
            }
            if let Some(request) = requests.pictures {
                self.order(Order::Pictures(request.text()));
            }
            let Some(stop) = self.stopper.wish() else { continue };
            if sent_stop.replace(stop) != Some(stop) {
                self.order(Order::Stop(stop));
                heard_at = heard_at.map(|_| Instant::now());
            }
            if heard_at.is_none_or(|at| at.elapsed() > SILENCE) {
                self.ssh.end();
                return Err("it was stopped while that machine did not answer".into());
            }
        };
        let status = self.ssh.finish();
        self.show_remarks(POLL_INTERVAL);
        match last {
            News::Exited(status) => Ok(status),
            News::Failed(why) => Err(why),
            _ if heard_at.is_none() => Err(ssh::explain(&self.host, status, &self.last_remark)),
            _ => Err("the connection broke, or clscope was killed there. What had arrived is kept".into()),
        }
    }

    fn order(&self, order: Order) {
        self.orders.send((order, Vec::new())).ok();
    }

    /// They can hold a banner, or a link to log in by.
    fn show_remarks(&mut self, patience: Duration) {
        while let Ok(line) = self.ssh.remarks.recv_timeout(patience) {
            if self.console == Console::Captured {
                self.events.send(TraceEvent::Output(line.clone())).ok();
            } else {
                writeln!(io::stderr(), "{line}").ok();
            }
            if !line.is_empty() {
                self.last_remark = line;
            }
        }
    }
}

struct Hearing {
    console: Console,
    events: SyncSender<TraceEvent>,
    orders: Orders,
    stopper: Stopper,
}

impl Hearing {
    /// Passes the far end's replies on, and returns the last.
    fn run(self, output: ChildStdout, tell: &Sender<News>) -> io::Result<News> {
        let mut output = BufReader::new(output);
        if read_greeting(&mut output)? != VERSION {
            return Ok(News::Failed(
                "its clscope is of another version: install the same on both machines".into(),
            ));
        }
        // Until now, what was typed may have been a password for ssh.
        let (taken, may_send_input) = channel();
        if self.console != Console::Captured {
            let orders = self.orders.clone();
            thread::spawn(move || forward_input(&orders, &may_send_input));
        }
        let mut is_read = true;
        loop {
            tell.send(News::Heard).ok();
            let event = match messages::receive(&mut output)? {
                (Reply::Stream, bytes) => TraceEvent::Stream(bytes),
                (Reply::Line(line), _) => TraceEvent::Output(line),
                (Reply::Picture { request, pick, site, refusal, hints, cost }, bytes) => {
                    let bytes = refusal.map_or(Ok(bytes), Err);
                    TraceEvent::Picture(Box::new(Snapshot { request, pick, site, bytes, hints, cost }))
                }
                (Reply::Stdout, bytes) if self.console == Console::Shared => {
                    // The program would have died of the broken pipe itself.
                    if is_read && io::stdout().write_all(&bytes).and_then(|()| io::stdout().flush()).is_err()
                    {
                        is_read = false;
                        self.stopper.stop();
                    }
                    continue;
                }
                (Reply::Stdout | Reply::Stderr, bytes) => {
                    io::stderr().write_all(&bytes).ok();
                    continue;
                }
                (Reply::InputTaken, _) => {
                    taken.send(()).ok();
                    continue;
                }
                (Reply::Failed(why), _) => return Ok(News::Failed(why)),
                (Reply::Exited(status), _) => return Ok(News::Exited(status)),
            };
            self.events.send(event).ok();
        }
    }
}

/// Returns the far end's version.
fn read_greeting(output: &mut impl BufRead) -> io::Result<String> {
    for line in output.split(b'\n') {
        if let Some(version) = String::from_utf8_lossy(&line?).strip_prefix(GREETING) {
            return Ok(version.into());
        }
    }
    Err(io::ErrorKind::UnexpectedEof.into())
}

fn forward_input(orders: &Orders, may_send: &Receiver<()>) {
    let mut piece = vec![0; INPUT_BYTES];
    loop {
        let count = io::stdin().read(&mut piece).unwrap_or(0);
        if orders.send((Order::Input, piece[..count].into())).is_err()
            || count == 0
            || may_send.recv().is_err()
        {
            return;
        }
    }
}
