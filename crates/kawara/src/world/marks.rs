//! A set of indices, for what changed since the last frame.

/// Its memory is bounded by the highest index, however often each is marked.
#[derive(Default)]
pub struct Marks {
    list: Vec<usize>,
    is_marked: Vec<bool>,
}

impl Marks {
    pub fn mark(&mut self, index: usize) {
        if index >= self.is_marked.len() {
            self.is_marked.resize(index + 1, false);
        }
        if !std::mem::replace(&mut self.is_marked[index], true) {
            self.list.push(index);
        }
    }

    /// In the order of marking.
    pub fn list(&self) -> &[usize] {
        &self.list
    }

    /// Empties the set, and gives what it held.
    pub fn take(&mut self) -> Vec<usize> {
        self.list.iter().for_each(|&index| self.is_marked[index] = false);
        std::mem::take(&mut self.list)
    }
}
