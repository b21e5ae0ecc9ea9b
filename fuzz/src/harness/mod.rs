//! Runs a program's kernels on both devices, and prints a line for each that differs.

mod edges;
mod value;

pub use edges::Edges;
pub use value::Value;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::process::ExitCode;
use std::sync::mpsc;
use std::time::Duration;
use warpfit::{Buffer, Device, DeviceCopy, Result};

/// Threads in a block.
pub const BLOCK: usize = 64;
/// What a finding's line starts with. The kernel's name and the output follow.
pub const DIFFERS: &str = "differs: ";

const ITEMS: usize = 2048;
/// A value is the same for all of a launch's items, so they are spread over this many launches.
const LAUNCHES_FOR_VALUES: usize = 8;
/// A kernel takes under a second, with the driver's compiling it.
const PATIENCE: Duration = Duration::from_secs(60);

/// One kernel.
pub struct Case {
    /// What the fuzzer makes it again from.
    pub name: &'static str,
    /// Whether it has two entries.
    pub is_wide: bool,
    /// Whether it takes anything by value.
    pub has_values: bool,
    /// Makes its arguments, launches it, and reads its outputs.
    pub run: fn(&mut Trial),
}

/// One launch on one device.
pub struct Trial<'a> {
    device: &'a Device,
    launch: usize,
    items: usize,
    is_scalar: bool,
    inputs: Vec<(&'static str, Column)>,
    outputs: Vec<Column>,
    /// The first failure of the launch or after it. With a `?` for each, programs would be far larger.
    outcome: Result<()>,
}

/// A value for each item.
struct Column {
    words: Vec<u128>,
    /// Where each item's words end.
    ends: Vec<usize>,
    show: Box<dyn Fn(usize) -> String>,
}

impl Column {
    fn of<T: Value>(values: Vec<T>) -> Self {
        let (mut words, mut ends) = (Vec::new(), Vec::new());
        for value in &values {
            value.read(&mut words);
            ends.push(words.len());
        }
        Self { words, ends, show: Box::new(move |item| format!("{:?}", values[item])) }
    }

    fn item(&self, item: usize) -> &[u128] {
        &self.words[item.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[item]]
    }

    /// A value passed as such serves for every item.
    fn describe(&self, item: usize) -> String {
        let item = item.min(self.ends.len() - 1);
        let text = (self.show)(item);
        if text.contains("NaN") { format!("{text} {:x?}", self.item(item)) } else { text }
    }
}

impl Trial<'_> {
    /// Where to launch.
    pub fn device(&self) -> &Device {
        self.device
    }

    /// The grid that keeps a launch from the wide entry, if it is to be kept from it.
    pub fn scalar_grid(&self) -> Option<usize> {
        self.is_scalar.then(|| self.items.div_ceil(BLOCK))
    }

    /// The same name gives the same values, so a kernel that is shrunk keeps its inputs.
    fn draw<T: Value>(&self, name: &str, count: usize) -> Vec<T> {
        let mut hasher = DefaultHasher::new();
        (name, self.launch).hash(&mut hasher);
        let mut edges = Edges::new(hasher.finish());
        (0..count).map(|_| T::draw(&mut edges)).collect()
    }

    /// An argument that is passed by value.
    pub fn value<T: Value>(&mut self, name: &'static str) -> T {
        let value = self.draw(name, 1)[0];
        self.inputs.push((name, Column::of(vec![value])));
        value
    }

    /// A buffer for the kernel to read.
    pub fn input<T: Value + DeviceCopy>(&mut self, name: &'static str) -> Buffer<T> {
        let values = self.draw(name, self.items);
        let buffer = self.upload(&values);
        self.inputs.push((name, Column::of(values)));
        buffer
    }

    /// A buffer for the kernel to write. What is in it shows if a store goes missing.
    pub fn output<T: Value + DeviceCopy>(&self) -> Buffer<T> {
        self.upload(&self.draw("output", self.items))
    }

    fn upload<T: DeviceCopy>(&self, values: &[T]) -> Buffer<T> {
        self.device.upload(values).expect("the device takes a small buffer")
    }

    /// Keeps a failure.
    pub fn note(&mut self, outcome: Result<()>) {
        if self.outcome.is_ok() {
            self.outcome = outcome;
        }
    }

    /// Keeps the next output.
    pub fn read<T: Value + DeviceCopy>(&mut self, output: Buffer<T>) {
        match output.to_vec() {
            Ok(values) => self.outputs.push(Column::of(values)),
            Err(error) => self.note(Err(error)),
        }
    }

    /// The same for floats, of which any NaN is as good as another.
    pub fn read_with_open_nans<T: Value + DeviceCopy + PartialOrd + From<f32>>(
        &mut self,
        output: Buffer<T>,
    ) {
        let fixed = |x: T| if x.partial_cmp(&x).is_none() { f32::NAN.into() } else { x };
        match output.to_vec() {
            Ok(values) => self.outputs.push(Column::of(values.into_iter().map(fixed).collect())),
            Err(error) => self.note(Err(error)),
        }
    }
}

/// A program's `main`. Its status is 1 if a kernel differs, and 2 if it could not try them all.
pub fn run(cases: &[Case]) -> ExitCode {
    match try_all(cases) {
        Ok(0) => ExitCode::SUCCESS,
        Ok(_) => ExitCode::FAILURE,
        Err(error) => {
            println!("error: {error}");
            ExitCode::from(2)
        }
    }
}

/// How many differ.
fn try_all(cases: &[Case]) -> Result<usize, String> {
    // With `cpu:checked`, this only tests the fuzzer: that its kernels neither panic nor race.
    let tested =
        if std::env::var_os("WARPFIT_DEVICE").is_some() { Device::best() } else { Device::cuda(0) };
    let (host, tested) =
        Device::cpu().and_then(|host| Ok((host, tested?))).map_err(|error| error.to_string())?;
    let (mut expressions, mut differing) = (0, 0);
    for case in cases {
        let _watch = watch(case.name);
        let (outputs, difference) =
            compare(case, &host, &tested).map_err(|error| format!("{}: {error}", case.name))?;
        expressions += outputs;
        if let Some(difference) = difference {
            println!("{DIFFERS}{} {}", case.name, difference.replace('\n', " "));
            differing += 1;
            tested.sync().map_err(|error| error.to_string())?;
        }
    }
    println!("tried {expressions} expressions in {} kernels on {tested}", cases.len());
    Ok(differing)
}

/// Ends the program, with a finding, unless the result is dropped in time.
fn watch(name: &'static str) -> mpsc::Sender<()> {
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        if receiver.recv_timeout(PATIENCE) == Err(mpsc::RecvTimeoutError::Timeout) {
            println!("{DIFFERS}{name} out0: it, or another output, does not finish");
            std::process::exit(1)
        }
    });
    sender
}

/// How many outputs there are, and the first difference. A failure on the host is the fuzzer's own.
fn compare(case: &Case, host: &Device, tested: &Device) -> Result<(usize, Option<String>)> {
    let launches = if case.has_values { LAUNCHES_FOR_VALUES } else { 1 };
    // The wide entry takes the items past its last pack singly.
    let (items, mut outputs) = (ITEMS / launches + if case.is_wide { 15 } else { 0 }, 0);
    for launch in 0..launches {
        let run = |device, is_scalar| {
            let mut trial = Trial {
                device,
                launch,
                items,
                is_scalar,
                inputs: Vec::new(),
                outputs: Vec::new(),
                outcome: Ok(()),
            };
            (case.run)(&mut trial);
            trial.outcome.clone().map(|()| trial)
        };
        let expected = run(host, false)?;
        outputs = expected.outputs.len();
        for is_scalar in [true, false].into_iter().filter(|&is_scalar| is_scalar || case.is_wide) {
            let difference = match run(tested, is_scalar) {
                Ok(found) => difference(&expected, &found),
                Err(error) => Some(format!("out0: {error}")),
            };
            if difference.is_some() {
                return Ok((outputs, difference));
            }
        }
    }
    Ok((outputs, None))
}

fn difference(host: &Trial, tested: &Trial) -> Option<String> {
    let mut pairs = host.outputs.iter().zip(&tested.outputs).enumerate();
    let (output, (expected, found)) =
        pairs.find(|(_, (expected, found))| expected.words != found.words)?;
    let mut wrong = (0..host.items).filter(|&item| expected.item(item) != found.item(item));
    let item = wrong.next()?;
    let inputs =
        host.inputs.iter().map(|(name, column)| format!(", {name} = {}", column.describe(item)));
    Some(format!(
        "out{output}: {} on the GPU and {} on the host, in the {} entry, for item {item} and {} more{}",
        found.describe(item),
        expected.describe(item),
        if tested.is_scalar { "scalar" } else { "wide" },
        wrong.count(),
        String::from_iter(inputs)
    ))
}
