use warpfit::{AsViewMut, View, ViewMut};

struct Own;

impl AsViewMut<Own> for View<'_, Own> {
    fn view_mut(&mut self) -> ViewMut<'_, Own> {
        unimplemented!()
    }
}

fn main() {}
