//! `OFFLOAD_TRACE`: a timeline in the JSON trace format that Perfetto opens.

use crate::{driver::Stream, env::output_path, site::Site};
use std::{
    fmt,
    fs::File,
    io::{self, BufWriter, Write},
    path::PathBuf,
    sync::{Mutex, OnceLock, PoisonError},
    thread::{self, ThreadId},
    time::{Duration, Instant},
};

#[derive(Clone, Copy, PartialEq)]
enum Track {
    Thread(ThreadId),
    Stream(Stream),
}

/// Events go to the file as they come, so a long run needs no more memory than a short one.
struct Writer {
    file: BufWriter<File>,
    tracks: Vec<Track>,
}

struct Trace {
    path: PathBuf,
    origin: Instant,
    /// `None` once it is finished, or has failed.
    writer: Mutex<Option<Writer>>,
}

static TRACE: OnceLock<Trace> = OnceLock::new();

pub(super) fn is_on() -> bool {
    TRACE.get().is_some()
}

/// Starts the trace if the environment asks for one, and says whether it did.
pub(super) fn start() -> bool {
    let Some(path) = output_path("OFFLOAD_TRACE", "offload-trace.json") else {
        return false;
    };
    let trace = Trace { path, origin: Instant::now(), writer: Mutex::new(None) };
    match File::create(&trace.path) {
        Ok(file) => {
            let writer = Writer { file: BufWriter::new(file), tracks: Vec::new() };
            _ = TRACE.set(Trace { writer: Mutex::new(Some(writer)), ..trace });
            write(|writer| {
                let event = r#"{"ph":"M","pid":1,"name":"process_name","args":{"name":"offload"}}"#;
                write!(writer.file, "[{event}")
            });
        }
        Err(error) => trace.warn(&error),
    }
    is_on()
}

impl Trace {
    fn warn(&self, error: &io::Error) {
        let path = self.path.display();
        _ = writeln!(io::stderr(), "offload: warning: cannot write OFFLOAD_TRACE={path}: {error}");
    }
}

fn write(step: impl FnOnce(&mut Writer) -> io::Result<()>) {
    let Some(trace) = TRACE.get() else { return };
    let mut writer = trace.writer.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(Err(error)) = writer.as_mut().map(step) {
        trace.warn(&error);
        *writer = None;
    }
}

pub(super) fn finish() {
    write(|writer| writer.file.write_all(b"]\n").and_then(|()| writer.file.flush()));
    if let Some(trace) = TRACE.get() {
        *trace.writer.lock().unwrap_or_else(PoisonError::into_inner) = None;
    }
}

/// Adds something that this thread did.
pub(super) fn on_host(site: &Site, kind: &str, start: Instant, time: Duration) {
    if is_on() {
        add(site, kind, Track::Thread(thread::current().id()), (start, 0.0), time);
    }
}

/// Adds something that a device did. It started some seconds after an instant.
pub(super) fn on_stream(
    site: &Site,
    kind: &str,
    stream: Stream,
    start: (Instant, f64),
    time: Duration,
) {
    add(site, kind, Track::Stream(stream), start, time);
}

fn add(site: &Site, kind: &str, track: Track, start: (Instant, f64), time: Duration) {
    let Some(trace) = TRACE.get() else { return };
    let start = (start.0.duration_since(trace.origin).as_secs_f64() + start.1).max(0.0) * 1e6;
    write(|writer| {
        let track = writer.number(track)?;
        write!(
            writer.file,
            ",\n{{\"ph\":\"X\",\"pid\":1,\"tid\":{track},\"ts\":{start:.3},\"dur\":{:.3},\
             \"name\":{},\"cat\":\"{kind}\",\"args\":{{\"line\":{}}}}}",
            time.as_secs_f64() * 1e6,
            Quoted(&format!("{} ({kind})", site.name)),
            Quoted(&site.to_string()),
        )
    });
}

impl Writer {
    /// The number of a track, which is named when it first appears.
    fn number(&mut self, track: Track) -> io::Result<usize> {
        if let Some(at) = self.tracks.iter().position(|known| *known == track) {
            return Ok(at + 1);
        }
        let streams = self.tracks.iter().filter(|known| matches!(known, Track::Stream(_))).count();
        let name = match track {
            Track::Thread(_) => format!("host {}", thread::current().name().unwrap_or("thread")),
            Track::Stream(_) => format!("device stream {streams}"),
        };
        self.tracks.push(track);
        write!(
            self.file,
            ",\n{{\"ph\":\"M\",\"pid\":1,\"tid\":{},\"name\":\"thread_name\",\
             \"args\":{{\"name\":{}}}}}",
            self.tracks.len(),
            Quoted(&name),
        )?;
        Ok(self.tracks.len())
    }
}

/// Text that prints as a JSON string.
struct Quoted<'a>(&'a str);

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("\"")?;
        for character in self.0.chars() {
            match character {
                '"' | '\\' | '\0'..' ' => write!(out, "\\u{:04x}", character as u32)?,
                _ => write!(out, "{character}")?,
            }
        }
        out.write_str("\"")
    }
}
