macro_rules! doubler {
    ($name:ident: $number:ty) => {
        pub fn $name() {
            fn twice(x: $number) -> $number {
                x + x
            }

            #[warpfit::gpu_kernel]
            fn double(x: &mut $number) {
                *x = twice(*x);
            }
        }
    };
}
doubler!(of_floats: f32);
doubler!(of_bytes: u8);

fn main() {}
