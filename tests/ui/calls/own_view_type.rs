use warpfit::{AsElementsMut, View};

struct Own;

impl AsElementsMut<Own> for View<'_, Own> {}

fn main() {}
