//! The process that the back end runs in, since LLVM ends its process when it cannot go on.
//!
//! That process is the toolchain's `rustc`, which brings its LLVM with it, held inside a macro that
//! calls [`serve`]. It does one job after another, and there are as many as there are jobs at once. Each is
//! given the folder of a job on its input, and says on its output when the answer is there.

use super::{Answer, Job, llvm, message, pipeline};
use crate::cache::Scratch;
use crate::interface::Failure;
use crate::os;
use crate::toolchain::Toolchain;
use std::io::{self, BufRead, BufReader, PipeReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

/// Names a shared library to use in place of the toolchain's own LLVM.
pub(crate) const LLVM_VARIABLE: &str = "WARPFIT_LLVM";
/// The crate that the process is given to compile.
pub(crate) const SERVER: &str = "#![no_std] macros::__back_end!();";

// What the process's own lines start with. Any others are LLVM's or rustc's.
const STARTED: &str = "warpfit: started LLVM ";
const UNUSABLE: &str = "warpfit: unusable: ";
const ANSWERED: &str = "warpfit: answered";

const JOB_FILE: &str = "job";
const ANSWER_FILE: &str = "answer";
/// What follows is a backtrace.
const MOST_LINES_SHOWN: usize = 6;

pub(crate) struct BackEnd {
    processes: Mutex<Processes>,
    llvm_version: OnceLock<Option<u32>>,
    /// The library that [`LLVM_VARIABLE`] names.
    pub chosen_llvm: Option<PathBuf>,
}

struct Processes {
    command: Command,
    idle: Vec<Process>,
}

struct Process {
    child: Child,
    output: BufReader<PipeReader>,
}

impl BackEnd {
    /// `server` is a file that holds [`SERVER`], and `macros` the library that has its macro.
    pub(crate) fn new(toolchain: &Toolchain, server: &Path, macros: &Path) -> Self {
        let mut command = crate::rustc::bare_command(&toolchain.rustc);
        command.args(["--edition=2024", "--crate-type=lib", "--emit=metadata", "--extern"]);
        command.arg(format!("macros={}", macros.display())).arg(server).stdin(Stdio::piped());
        Self {
            processes: Mutex::new(Processes { command, idle: Vec::new() }),
            llvm_version: OnceLock::new(),
            chosen_llvm: chosen_llvm(),
        }
    }

    /// The major version of LLVM, once a job has been run.
    pub(crate) fn llvm_version(&self) -> Option<u32> {
        self.llvm_version.get().copied().flatten()
    }

    /// Starts a process if none is idle. Called early, that overlaps with other work.
    pub(crate) fn start(&self) -> Result<(), Failure> {
        self.take_process().map(|process| self.processes().idle.push(process))
    }

    fn take_process(&self) -> Result<Process, Failure> {
        let Processes { command, idle } = &mut *self.processes();
        let process = idle.pop().map_or_else(|| Process::start(command), Ok);
        process.map_err(|error| Failure::io("run", command.get_program().as_ref(), error))
    }

    fn processes(&self) -> MutexGuard<'_, Processes> {
        self.processes.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn run(&self, job: &Job, scratch: &Scratch) -> Result<Answer, Failure> {
        scratch.write(JOB_FILE, message::write_job(job))?;
        let mut process = self.take_process()?;
        if let Some(input) = &mut process.child.stdin {
            // If the process has ended, its output says why.
            let _ = writeln!(input, "{}", scratch.0.display());
        }
        let mut said = Vec::new();
        while let Some(line) = process.next_line() {
            if let Some(version) = line.strip_prefix(STARTED) {
                self.llvm_version.get_or_init(|| version.parse().ok());
            } else if let Some(reason) = line.strip_prefix(UNUSABLE) {
                return Err(self.unusable(reason));
            } else if line == ANSWERED {
                self.processes().idle.push(process);
                let file = scratch.0.join(ANSWER_FILE);
                let answer = std::fs::read(&file).and_then(|record| {
                    message::read_answer(&record).ok_or(io::ErrorKind::InvalidData.into())
                });
                return answer.map_err(|error| Failure::io("read", &file, error));
            } else {
                said.push(line);
            }
        }
        let ending =
            process.child.wait().map_or_else(|error| error.to_string(), |how| how.to_string());
        Ok(Err(last_words(&said, &ending).into()))
    }

    fn unusable(&self, reason: &str) -> Failure {
        Failure::new(match &self.chosen_llvm {
            Some(library) => format!(
                "{LLVM_VARIABLE} is {}, which Warpfit cannot use: {reason}\n\
                 help: name a shared library of LLVM with the NVPTX target, or unset it",
                library.display()
            ),
            None => format!(
                "Warpfit cannot use this toolchain's LLVM: {reason}\n\
                 help: use a toolchain from rustup or conda-forge, or set {LLVM_VARIABLE} to a \
                 shared library of LLVM that is no older than rustc's"
            ),
        })
    }
}

fn chosen_llvm() -> Option<PathBuf> {
    std::env::var_os(LLVM_VARIABLE).filter(|path| !path.is_empty()).map(PathBuf::from)
}

/// Why the process ended, from what it printed during its last job.
fn last_words(said: &[String], ending: &str) -> String {
    let lines = said.iter().map(|line| line.trim()).filter(|line| !line.is_empty());
    let causes = lines.filter(|line| !line.starts_with("warning")).take(MOST_LINES_SHOWN);
    let causes: Vec<_> =
        causes.map(|line| line.rsplit("LLVM ERROR: ").next().unwrap_or(line)).collect();
    if causes.is_empty() {
        format!("it stopped without a word ({ending})")
    } else {
        causes.join("\n")
    }
}

impl Process {
    fn start(command: &mut Command) -> io::Result<Self> {
        let (output, printing) = io::pipe()?;
        let child = command.stdout(printing.try_clone()?).stderr(printing).spawn();
        // The pipe ends with the process only if nothing else can write to it.
        command.stdout(Stdio::null()).stderr(Stdio::null());
        Ok(Self { child: child?, output: BufReader::new(output) })
    }

    fn next_line(&mut self) -> Option<String> {
        let mut line = Vec::new();
        let len = self.output.read_until(b'\n', &mut line).ok()?;
        (len > 0).then(|| String::from_utf8_lossy(&line).trim_end().to_owned())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

/// Does the jobs that come on standard input, and then ends the process.
pub fn serve() -> ! {
    // rustc's own hook keeps a macro's panic quiet.
    std::panic::set_hook(Box::new(|panic| {
        eprintln!("Warpfit's back end {panic}");
        std::process::exit(1)
    }));
    let started = os::open_library(chosen_llvm().as_deref())
        .and_then(|library| llvm::start(library).map_err(|name| format!("it lacks `{name}`")));
    match started {
        Ok(version) => eprintln!("{STARTED}{version}"),
        Err(reason) => {
            eprintln!("{UNUSABLE}{reason}");
            std::process::exit(1)
        }
    }
    for folder in io::stdin().lines().map_while(Result::ok) {
        if let Err(error) = answer(folder.as_ref()) {
            eprintln!("it cannot use {folder}: {error}");
            break;
        }
        eprintln!("\n{ANSWERED}");
    }
    std::process::exit(0)
}

fn answer(folder: &Path) -> io::Result<()> {
    let job = message::read_job(&std::fs::read(folder.join(JOB_FILE))?);
    let answer = pipeline::run(&job.ok_or(io::ErrorKind::InvalidData)?);
    std::fs::write(folder.join(ANSWER_FILE), message::write_answer(&answer))
}

#[cfg(test)]
mod tests {
    use super::last_words;

    #[test]
    fn the_cause_is_shown_and_the_warnings_before_it_are_not() {
        let said = [
            "warning: two data layouts",
            "",
            "Warpfit's back end panicked at a.rs:1:1:",
            "wrong kind",
        ];
        assert_eq!(
            last_words(&said.map(String::from), "exit status: 1"),
            "Warpfit's back end panicked at a.rs:1:1:\nwrong kind"
        );
        assert_eq!(last_words(&["rustc-LLVM ERROR: Cannot select".into()], ""), "Cannot select");
        assert_eq!(
            last_words(&[], "signal: 9 (SIGKILL)"),
            "it stopped without a word (signal: 9 (SIGKILL))"
        );
    }
}
