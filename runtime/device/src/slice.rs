//! 2-D and 3-D views, as a kernel sees them.

use crate::Pod;
use crate::entry::Shape;
use core::marker::PhantomData;
use core::ops::Index;
use core::slice;

/// A read-only 2-D view whose rows may lie apart. The caller passes a 2-D `View`.
///
/// Index it as `view[y][x]` or `view[(x, y)]`. To check bounds once ahead of an inner loop, take
/// a [`row`](Self::row), a [`column`](Self::column) or a [`window`](Self::window) first.
///
/// ```
/// # use warpfit::prelude::*;
/// #[gpu_kernel]
/// fn multiply(#[index] (x, y): (usize, usize), a: Slice2<f32>, b: Slice2<f32>, c: &mut f32) {
///     *c = a.row(y).iter().zip(b.column(x)).map(|(a, b)| a * b).sum();
/// }
/// ```
pub struct Slice2<'a, T> {
    data: *const T,
    width: usize,
    height: usize,
    pitch: usize,
    borrow: PhantomData<&'a [T]>,
}

impl<'a, T> Slice2<'a, T> {
    /// `data` starts `height` rows of `width` elements, `pitch` apart and readable for `'a`.
    #[inline(always)]
    pub(crate) unsafe fn from_raw(
        data: *const T,
        width: usize,
        height: usize,
        pitch: usize,
    ) -> Self {
        Self { data, width, height, pitch, borrow: PhantomData }
    }

    /// Elements in a row.
    #[inline(always)]
    pub fn width(self) -> usize {
        self.width
    }

    /// The number of rows.
    #[inline(always)]
    pub fn height(self) -> usize {
        self.height
    }

    /// Elements along each axis, x first.
    #[inline(always)]
    pub fn shape(self) -> [usize; 2] {
        [self.width, self.height]
    }

    /// The element at `(x, y)`, or `None` outside the view.
    #[inline(always)]
    pub fn get(self, (x, y): (usize, usize)) -> Option<&'a T> {
        // SAFETY: both coordinates are in the view.
        ((x < self.width) & (y < self.height))
            .then(|| unsafe { &*self.data.add(y.unchecked_mul(self.pitch)).add(x) })
    }

    /// Row `y`. Panics if there is none.
    #[inline(always)]
    #[track_caller]
    pub fn row(self, y: usize) -> &'a [T] {
        check_index(y, self.height);
        // SAFETY: the row is in the view.
        unsafe { slice::from_raw_parts(non_null(self.address(0, y)), self.width) }
    }

    /// Column `x`, from the top. Panics if there is none.
    #[inline(always)]
    #[track_caller]
    pub fn column(self, x: usize) -> Column<'a, T> {
        check_index(x, self.width);
        Column {
            next: self.address(x, 0),
            left: self.height,
            pitch: self.pitch,
            borrow: PhantomData,
        }
    }

    /// The `width` by `height` elements from `(x, y)` on. Panics unless they are all in the view.
    ///
    /// ```
    /// # use warpfit::prelude::*;
    /// fn sum_of_nine(image: Slice2<f32>, corner: (usize, usize)) -> f32 {
    ///     let near = image.window(corner, (3, 3));
    ///     (0..near.height()).flat_map(|y| &near[y]).sum()
    /// }
    /// ```
    #[inline(always)]
    #[track_caller]
    pub fn window(self, (x, y): (usize, usize), (width, height): (usize, usize)) -> Self {
        check_range(x, width, self.width);
        check_range(y, height, self.height);
        Self { data: self.address(x, y), width, height, ..self }
    }

    /// The same bytes as another type, or `None` unless each row is whole, aligned `U`s.
    #[inline(always)]
    pub fn cast<U: Pod>(self) -> Option<Slice2<'a, U>>
    where
        T: Pod,
    {
        let count = |elements: usize| {
            let bytes = elements.wrapping_mul(size_of::<T>());
            (bytes.checked_rem(size_of::<U>())? == 0).then(|| bytes / size_of::<U>())
        };
        let (data, width, pitch) = (self.data.cast::<U>(), count(self.width)?, count(self.pitch)?);
        data.is_aligned().then_some(Slice2 {
            data,
            width,
            height: self.height,
            pitch,
            borrow: PhantomData,
        })
    }

    #[inline(always)]
    pub(crate) fn address(self, x: usize, y: usize) -> *const T {
        self.data.wrapping_add(y.wrapping_mul(self.pitch)).wrapping_add(x)
    }
}

/// A view whose one row is the slice, for [`get_run`](Slice2::get_run) and [`cast`](Slice2::cast).
impl<'a, T> From<&'a [T]> for Slice2<'a, T> {
    #[inline(always)]
    fn from(row: &'a [T]) -> Self {
        // SAFETY: the slice is such a row.
        unsafe { Self::from_raw(row.as_ptr(), row.len(), 1, row.len()) }
    }
}

impl<T> Index<usize> for Slice2<'_, T> {
    type Output = [T];

    #[inline(always)]
    fn index(&self, y: usize) -> &[T] {
        self.row(y)
    }
}

impl<T> Index<(usize, usize)> for Slice2<'_, T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, (x, y): (usize, usize)) -> &T {
        &self.row(y)[x]
    }
}

/// An iterator down one column of a [`Slice2`].
pub struct Column<'a, T> {
    next: *const T,
    left: usize,
    pitch: usize,
    borrow: PhantomData<&'a [T]>,
}

impl<'a, T> Iterator for Column<'a, T> {
    type Item = &'a T;

    #[inline(always)]
    fn next(&mut self) -> Option<&'a T> {
        self.left = self.left.checked_sub(1)?;
        // SAFETY: a row was left, and the column was checked when the iterator was made.
        let element = unsafe { &*non_null(self.next) };
        self.next = self.next.wrapping_add(self.pitch);
        Some(element)
    }

    #[inline(always)]
    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.left, Some(self.left))
    }
}

impl<T> ExactSizeIterator for Column<'_, T> {}

/// A read-only 3-D view. The caller passes a 3-D `View`. Index it as `view[(x, y, z)]`.
///
/// ```
/// # use warpfit::prelude::*;
/// fn above_and_below(volume: Slice3<f32>, (x, y, z): (usize, usize, usize)) -> f32 {
///     let below = volume.get((x, y, z.wrapping_sub(1))).copied().unwrap_or(0.0);
///     below + volume.plane((z + 1).min(volume.depth() - 1))[y][x]
/// }
/// ```
pub struct Slice3<'a, T> {
    data: *const T,
    shape: Shape,
    borrow: PhantomData<&'a [T]>,
}

impl<'a, T> Slice3<'a, T> {
    /// `data` starts elements of this `shape` that are readable for `'a`.
    #[inline(always)]
    pub(crate) unsafe fn from_raw(data: *const T, shape: Shape) -> Self {
        Self { data, shape, borrow: PhantomData }
    }

    /// Elements in a row.
    #[inline(always)]
    pub fn width(self) -> usize {
        self.shape.extent[0]
    }

    /// Rows in a plane.
    #[inline(always)]
    pub fn height(self) -> usize {
        self.shape.extent[1]
    }

    /// The number of planes.
    #[inline(always)]
    pub fn depth(self) -> usize {
        self.shape.extent[2]
    }

    /// Elements along each axis, x first.
    #[inline(always)]
    pub fn shape(self) -> [usize; 3] {
        [self.width(), self.height(), self.depth()]
    }

    /// The element at `(x, y, z)`, or `None` outside the view.
    #[inline(always)]
    pub fn get(self, (x, y, z): (usize, usize, usize)) -> Option<&'a T> {
        if z < self.depth() { self.plane(z).get((x, y)) } else { None }
    }

    /// Plane `z`. Panics if there is none.
    #[inline(always)]
    #[track_caller]
    pub fn plane(self, z: usize) -> Slice2<'a, T> {
        check_index(z, self.depth());
        let data = self.data.wrapping_add(self.shape.offset([0, 0, z]));
        // SAFETY: the plane is in the view.
        unsafe { Slice2::from_raw(data, self.width(), self.height(), self.shape.pitch[0]) }
    }
}

impl<T> Index<(usize, usize, usize)> for Slice3<'_, T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, (x, y, z): (usize, usize, usize)) -> &T {
        &self.plane(z).row(y)[x]
    }
}

macro_rules! copy_whatever_the_element {
    ($($view:ident)*) => {$(
        impl<T> Copy for $view<'_, T> {}

        impl<T> Clone for $view<'_, T> {
            #[inline(always)]
            fn clone(&self) -> Self {
                *self
            }
        }
    )*};
}
copy_whatever_the_element!(Slice2 Slice3);

/// Tells the optimiser what wrapping arithmetic hides from it.
///
/// # Safety
///
/// The pointer is not null.
#[inline(always)]
unsafe fn non_null<T>(pointer: *const T) -> *const T {
    // SAFETY: by this function's contract.
    unsafe { core::hint::assert_unchecked(!pointer.is_null()) };
    pointer
}

/// A slice of nothing, so that a failed check panics exactly as a slice's would.
#[inline(always)]
fn units(len: usize) -> &'static [()] {
    // SAFETY: a dangling pointer is valid for any number of zero-sized elements.
    unsafe { slice::from_raw_parts(core::ptr::dangling(), len) }
}

#[inline(always)]
#[track_caller]
fn check_index(index: usize, len: usize) {
    let () = units(len)[index];
}

#[inline(always)]
#[track_caller]
fn check_range(start: usize, count: usize, len: usize) {
    let _ = &units(len)[start..start.wrapping_add(count)];
}
