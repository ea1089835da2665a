//! The old and the new version of a value.

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Side {
    Old,
    New,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Sides<T> {
    pub old: T,
    pub new: T,
}

impl Side {
    pub const BOTH: [Self; 2] = [Self::Old, Self::New];

    pub fn get_opposite(self) -> Self {
        match self {
            Self::Old => Self::New,
            Self::New => Self::Old,
        }
    }
}

impl<T> Sides<T> {
    pub fn from_fn(mut create: impl FnMut(Side) -> T) -> Self {
        Self { old: create(Side::Old), new: create(Side::New) }
    }

    pub fn get(&self, side: Side) -> &T {
        match side {
            Side::Old => &self.old,
            Side::New => &self.new,
        }
    }

    pub fn get_mut(&mut self, side: Side) -> &mut T {
        match side {
            Side::Old => &mut self.old,
            Side::New => &mut self.new,
        }
    }

    pub fn as_ref(&self) -> Sides<&T> {
        Sides { old: &self.old, new: &self.new }
    }

    pub fn map<U>(self, mut convert: impl FnMut(T) -> U) -> Sides<U> {
        Sides { old: convert(self.old), new: convert(self.new) }
    }

    /// Yields the old value, then the new one.
    pub fn iter(&self) -> impl Iterator<Item = &T> {
        [&self.old, &self.new].into_iter()
    }

    pub fn is_equal(&self) -> bool
    where
        T: PartialEq,
    {
        self.old == self.new
    }
}

impl<T> Sides<Option<T>> {
    /// Returns `None` unless both values exist.
    pub fn transpose(self) -> Option<Sides<T>> {
        Some(Sides { old: self.old?, new: self.new? })
    }
}
