//! Hands a buffer's two files to the processes that ask for them, through a socket whose name is the buffer's handle.

use super::uninterrupted;
use crate::backend::Process;
use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::os::fd::{AsRawFd, FromRawFd, RawFd};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread::{self, JoinHandle};
use std::time::Duration;

/// The number is that of this way of sharing.
const START: &str = "warpfit-1-";
const PATIENCE: Duration = Duration::from_secs(10);

pub(super) struct Counter {
    pub name: String,
    address: SocketAddr,
    is_closed: Arc<AtomicBool>,
    clerk: Option<JoinHandle<()>>,
    process: Process,
}

impl Counter {
    pub(super) fn open(files: [Arc<File>; 2]) -> io::Result<Self> {
        let name = format!("{START}{}-{:016x}", std::process::id(), RandomState::new().hash_one(0));
        let (address, is_closed) =
            (SocketAddr::from_abstract_name(&name)?, Arc::<AtomicBool>::default());
        let (listener, has_closed) = (UnixListener::bind_addr(&address)?, is_closed.clone());
        let serve = move || {
            for client in listener.incoming().take_while(|_| !has_closed.load(SeqCst)) {
                match client {
                    Ok(client) if is_same_user(&client) => {
                        // The client reports a failure.
                        let _ = uninterrupted(|| {
                            send(&client, files.each_ref().map(|file| file.as_raw_fd()))
                        });
                    }
                    // The process may be out of descriptors for now.
                    Err(_) => thread::sleep(Duration::from_millis(10)),
                    Ok(_) => {}
                }
            }
        };
        let clerk = Some(thread::Builder::new().name("warpfit-ipc".into()).spawn(serve)?);
        Ok(Self { name, address, is_closed, clerk, process: Process::current() })
    }
}

impl Drop for Counter {
    fn drop(&mut self) {
        let clerk = self.clerk.take();
        if !self.process.is_current() {
            return std::mem::forget(clerk);
        }
        self.is_closed.store(true, SeqCst);
        // A last client wakes the thread. Shutting the socket down would not, in every sandbox.
        if let Some((_client, clerk)) = UnixStream::connect_addr(&self.address).ok().zip(clerk) {
            let _ = clerk.join();
        }
    }
}

/// The files behind a handle, or why there are none.
pub(super) fn fetch(name: &str) -> Result<[File; 2], String> {
    let address = SocketAddr::from_abstract_name(name).ok().filter(|_| name.starts_with(START));
    let address = address
        .ok_or("that is not a handle\n  help: pass the text of `buffer.handle()` as it is")?;
    let stale = |error: io::Error| {
        format!(
            "its maker has dropped it or ended, or is on another machine or in another container ({error})\n  \
             help: keep the buffer until every worker has opened it"
        )
    };
    let maker = UnixStream::connect_addr(&address).map_err(stale)?;
    if !is_same_user(&maker) {
        return Err(
            "it belongs to another user\n  help: run both processes as the same user".into()
        );
    }
    maker
        .set_read_timeout(Some(PATIENCE))
        .and_then(|()| uninterrupted(|| receive(&maker)))
        .map_err(stale)
}

fn is_same_user(peer: &UnixStream) -> bool {
    let (mut found, mut size) =
        (libc::ucred { pid: 0, uid: !0, gid: !0 }, size_of::<libc::ucred>() as _);
    // SAFETY: it writes at most that many bytes.
    unsafe {
        libc::getsockopt(
            peer.as_raw_fd(),
            libc::SOL_SOCKET,
            libc::SO_PEERCRED,
            (&raw mut found).cast(),
            &mut size,
        );
        found.uid == libc::geteuid()
    }
}

/// A control message with two descriptors.
#[repr(C)]
struct Rights {
    header: libc::cmsghdr,
    descriptors: [RawFd; 2],
}

/// Has `call` send or receive one byte with these descriptors, and gives what the control message holds after that.
fn exchange(
    descriptors: [RawFd; 2],
    call: impl FnOnce(*mut libc::msghdr) -> isize,
) -> io::Result<[RawFd; 2]> {
    // SAFETY: zero is a value of each of their fields.
    let (header, mut message): (_, libc::msghdr) = unsafe { std::mem::zeroed() };
    let (mut rights, mut byte) = (Rights { header, descriptors }, 0u8);
    (rights.header.cmsg_level, rights.header.cmsg_type) = (libc::SOL_SOCKET, libc::SCM_RIGHTS);
    rights.header.cmsg_len = size_of::<Rights>() as _;
    let mut data = libc::iovec { iov_base: (&raw mut byte).cast(), iov_len: 1 };
    (message.msg_iov, message.msg_iovlen) = (&raw mut data, 1);
    (message.msg_control, message.msg_controllen) =
        ((&raw mut rights).cast(), size_of::<Rights>() as _);
    if call(&raw mut message) < 0 {
        Err(io::Error::last_os_error())
    } else {
        Ok(rights.descriptors)
    }
}

fn send(to: &UnixStream, descriptors: [RawFd; 2]) -> io::Result<()> {
    // SAFETY: the message's pointers are valid.
    exchange(descriptors, |message| unsafe {
        libc::sendmsg(to.as_raw_fd(), message, libc::MSG_NOSIGNAL)
    })
    .map(drop)
}

fn receive(from: &UnixStream) -> io::Result<[File; 2]> {
    // SAFETY: the message's pointers are valid.
    let call =
        |message| unsafe { libc::recvmsg(from.as_raw_fd(), message, libc::MSG_CMSG_CLOEXEC) };
    // SAFETY: the socket asks for no other kind of control message, and nothing else owns a descriptor that has come.
    let own = |number| (number >= 0).then(|| unsafe { File::from_raw_fd(number) });
    match exchange([-1; 2], call)?.map(own) {
        [Some(memory), Some(ledger)] => Ok([memory, ledger]),
        _ => Err(io::Error::other("it sent no files")),
    }
}
