pub(super) fn amount() -> u32 {
    70_013
}
