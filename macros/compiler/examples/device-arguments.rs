//! Prints the arguments that build one of Warpfit's crates for the GPU, one to a line, so that clippy
//! can check it for its own target.

fn main() -> Result<(), String> {
    let name = std::env::args().nth(1).ok_or("usage: device-arguments warpfit_device|std")?;
    let arguments = warpfit_compiler::device_arguments("rustc".as_ref(), &name);
    let arguments = arguments.map_err(|failure| failure.message)?;
    arguments.iter().for_each(|argument| println!("{}", argument.display()));
    Ok(())
}
