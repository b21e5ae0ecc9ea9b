//! Memory that processes share, and the turns that they take with it.
//!
//! Two files stand for a buffer. One is its memory. The other is its *ledger*, which describes it and is locked for each turn.
//! The system keeps both while any process has them open, and lifts the lock of a process that dies.

mod counter;

use super::Importer;
use crate::backend::Portable;
use crate::backend::shareable::{cannot_share, nameless_file};
use crate::context::{Access, Context, RawStream};
use crate::error::{Error, Result};
use crate::kernel::Layout;
use crate::memory::RawView;
use counter::Counter;
use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

/// A ledger starts with one of these. The device, the element and the length follow, a line each.
const WHOLE: u8 = b'.';
const BEING_WRITTEN: u8 = b'w';

pub(crate) struct SharedMemory {
    address: u64,
    pub len: usize,
    ledger: Arc<File>,
    pub handle: String,
    /// Only the process that made the buffer hands it out.
    _counter: Option<Counter>,
    _mapping: Box<dyn Portable>,
    pub context: Arc<Context>,
}

impl SharedMemory {
    /// Nothing has written it yet, and no other process knows its handle.
    pub(crate) fn create<T>(context: &Arc<Context>, len: usize) -> Result<Self> {
        let (shareable, bytes) = (context.backend.clone().shareable(), bytes::<T>(len));
        let memory =
            context.with(|state| state.allocate_apart(bytes, |bytes| shareable.create(bytes)))?;
        let text = format!("{}{}\n{}\n{len}", WHOLE as char, shareable.identity()?, element::<T>());
        let (address, _mapping) = context.with(|_| shareable.map(&memory, bytes as usize))?;
        let ledger = Arc::new(nameless_file().map_err(cannot_share)?);
        ledger.write_all_at(text.as_bytes(), 0).map_err(cannot_share)?;
        let counter = Counter::open([Arc::new(memory), ledger.clone()]).map_err(cannot_share)?;
        let (handle, context) = (counter.name.clone(), context.clone());
        Ok(Self { address, len, ledger, handle, _counter: Some(counter), _mapping, context })
    }

    pub(crate) fn open<T>(context: &Arc<Context>, handle: &str) -> Result<Self> {
        context.check_usable()?;
        let handle = handle.trim_start_matches('\u{feff}').trim();
        let refuse = |fault: String| Error::BadHandle {
            reason: format!("cannot open the buffer `{handle:.64}`: {fault}"),
        };
        let [memory, ledger] = counter::fetch(handle).map_err(refuse)?;
        let text = reopen(&ledger).and_then(io::read_to_string).map_err(cannot_share)?;
        let lines = Vec::from_iter(text.get(1..).unwrap_or_default().lines());
        let (shareable, own_element) = (context.backend.clone().shareable(), element::<T>());
        let own_device = shareable.identity()?;
        let len = match lines[..] {
            [device, ..] if device != own_device => Err(format!(
                "it is on {device}, and this is {own_device}\n  help: open the same device in both processes; a GPU's number may differ between them"
            )),
            [_, element, _] if element != own_element => Err(format!(
                "it holds {element}, and not {own_element}\n  help: open it with the same type"
            )),
            [_, _, len] if let Ok(len) = len.parse() => Ok(len),
            _ => Err("its description is damaged".into()),
        };
        let len = len.map_err(refuse)?;
        let (address, _mapping) =
            context.with(|_| shareable.map(&memory, bytes::<T>(len) as usize))?;
        let (ledger, handle, context) = (Arc::new(ledger), handle.into(), context.clone());
        Ok(Self { address, len, ledger, handle, _counter: None, _mapping, context })
    }

    /// Waits for a turn, lends `work` the memory as if `stream` had imported it, and waits for that stream.
    pub(crate) fn in_turn<T, R>(
        &self,
        stream: &RawStream,
        access: Access,
        work: impl FnOnce(RawView) -> Result<R>,
    ) -> Result<R> {
        let operation = if access == Access::Write { "write" } else { "read" };
        stream.context.check_owns(&self.context, operation, "the buffer")?;
        // This fails for a stream that is being captured, whose work would run after the turn.
        let finish = || self.context.wait(|| stream.queue.sync());
        finish()?;
        let turn = Turn::take(self, stream, access)?;
        let outcome = Importer::scope(stream, |import| {
            work(import.admit::<T>(
                self.address,
                Layout::flat(self.len),
                access == Access::Write,
            )?)
        });
        let outcome = finish().and(outcome);
        let was_cut_short =
            matches!(outcome, Err(Error::Panic(_) | Error::Hazard(_) | Error::ContextLost { .. }));
        if access == Access::Write && !was_cut_short {
            turn.ledger.write_all_at(&[WHOLE], 0).map_err(cannot_share)?;
        }
        outcome
    }
}

struct Turn<'a> {
    ledger: File,
    stream: &'a RawStream,
}

impl<'a> Turn<'a> {
    fn take(memory: &SharedMemory, stream: &'a RawStream, access: Access) -> Result<Self> {
        let (turn, mut state) =
            (Self { ledger: reopen(&memory.ledger).map_err(cannot_share)?, stream }, [0]);
        let lock =
            || if access == Access::Write { turn.ledger.lock() } else { turn.ledger.lock_shared() };
        uninterrupted(lock)
            .and_then(|()| turn.ledger.read_exact_at(&mut state, 0))
            .map_err(cannot_share)?;
        if state != [WHOLE] {
            let reason = format!(
                "the buffer `{}` may be half written: a process died, or it or its kernel panicked, while it wrote there\n  help: make a new one",
                memory.handle
            );
            return Err(Error::BadHandle { reason });
        }
        if access == Access::Write {
            turn.ledger.write_all_at(&[BEING_WRITTEN], 0).map_err(cannot_share)?;
        }
        Ok(turn)
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        if self.stream.context.process.is_current() {
            if std::thread::panicking() {
                let _ = self.stream.queue.sync();
            }
            // Closing would not do, if a child that is just being started has a copy of the file.
            let _ = self.ledger.unlock();
        }
    }
}

fn uninterrupted<T>(call: impl Fn() -> io::Result<T>) -> io::Result<T> {
    loop {
        match call() {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            outcome => return outcome,
        }
    }
}

/// All copies of an open file share one lock, so each turn opens it anew.
fn reopen(file: &File) -> io::Result<File> {
    File::options().read(true).write(true).open(format!("/proc/self/fd/{}", file.as_raw_fd()))
}

/// Nothing can be mapped with no bytes.
fn bytes<T>(len: usize) -> u128 {
    const {
        assert!(
            align_of::<T>() <= crate::backend::ALIGNMENT,
            "a buffer's elements can be aligned to at most 256 bytes"
        )
    };
    (len as u128 * size_of::<T>() as u128).max(1)
}

/// Without paths, which two programs that share a type's source do not agree on.
fn element<T>() -> String {
    let is_in_path = |letter: char| letter.is_alphanumeric() || matches!(letter, '_' | ':');
    let parts = std::any::type_name::<T>().split_inclusive(|letter| !is_in_path(letter));
    let name = String::from_iter(parts.filter_map(|part| part.rsplit("::").next()));
    format!("`{name}`s of {} bytes", size_of::<T>())
}
