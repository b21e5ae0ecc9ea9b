//! The measurements that both programs make, for `../../src/cubecl.rs`.

use std::time::Instant;

pub type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

/// `y += a * x`, with both vectors on the first GPU. Their length is a multiple of four.
pub trait Saxpy: Sized {
    fn upload(x: &[f32], y: &[f32]) -> Outcome<Self>;
    fn launch(&mut self, a: f32) -> Outcome;
    fn sync(&self) -> Outcome;
    fn download(self) -> Outcome<Vec<f32>>;
}

/// With `first`, prints the seconds to one checked result. With `steady`, prints those of a launch
/// on 2^28 floats, of a launch on 256, and of the latter's call alone.
pub fn main<S: Saxpy>() -> Outcome {
    let began = Instant::now();
    match std::env::args().nth(1).as_deref() {
        Some("first") => {
            time_launches::<S>(1000, 1, 1)?;
            println!("{}", began.elapsed().as_secs_f64());
        }
        Some("steady") => {
            let [large, _] = time_launches::<S>(1 << 28, 15, 20)?;
            let [small, call] = time_launches::<S>(256, 201, 200)?;
            println!("{large} {small} {call}");
        }
        _ => return Err("the argument is `first` or `steady`".into()),
    }
    Ok(())
}

/// The median over batches of a launch's time until it has run, and until its call has returned.
fn time_launches<S: Saxpy>(len: usize, batches: usize, batch: usize) -> Outcome<[f64; 2]> {
    // Whole numbers, whose sums are exact.
    let mut random = fastrand::Rng::with_seed(1);
    let [x, y] = [(); 2].map(|()| Vec::from_iter((0..len).map(|_| f32::from(random.i8(..)))));
    let (mut saxpy, mut times) = (S::upload(&x, &y)?, [Vec::new(), Vec::new()]);
    for _ in 0..batches {
        let began = Instant::now();
        (0..batch).try_for_each(|_| saxpy.launch(2.0))?;
        times[1].push(began.elapsed());
        saxpy.sync()?;
        times[0].push(began.elapsed());
    }
    let expected = x.iter().zip(&y).map(|(x, y)| y + (2 * batches * batch) as f32 * x);
    if !saxpy.download()?.into_iter().eq(expected) {
        return Err("the result is wrong".into());
    }
    Ok(times.map(|mut times| {
        times.sort();
        times[batches / 2].as_secs_f64() / batch as f64
    }))
}
