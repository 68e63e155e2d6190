//! Queues of tiles that take one out of the middle in constant time.

use crate::catalog::TileId;

const NONE: TileId = TileId::MAX;

/// The neighbours of every tile. A tile is in at most one of the lists that share them.
#[derive(Debug)]
pub struct Links(Vec<[TileId; 2]>);

impl Links {
    pub fn new(tile_count: usize) -> Self {
        Self(vec![[NONE; 2]; tile_count])
    }
}

#[derive(Clone, Debug)]
pub struct List {
    front: TileId,
    back: TileId,
    pub length: u32,
}

impl Default for List {
    fn default() -> Self {
        Self { front: NONE, back: NONE, length: 0 }
    }
}

impl List {
    pub fn push_back(&mut self, links: &mut Links, tile: TileId) {
        links.0[tile as usize] = [self.back, NONE];
        match self.back {
            NONE => self.front = tile,
            back => links.0[back as usize][1] = tile,
        }
        self.back = tile;
        self.length += 1;
    }

    pub fn remove(&mut self, links: &mut Links, tile: TileId) {
        let [before, after] = links.0[tile as usize];
        match before {
            NONE => self.front = after,
            _ => links.0[before as usize][1] = after,
        }
        match after {
            NONE => self.back = before,
            _ => links.0[after as usize][0] = before,
        }
        self.length -= 1;
    }

    pub fn front(&self) -> Option<TileId> {
        (self.front != NONE).then_some(self.front)
    }

    pub fn iter<'a>(&self, links: &'a Links) -> impl Iterator<Item = TileId> + 'a {
        std::iter::successors(self.front(), |&tile| Some(links.0[tile as usize][1]).filter(|&after| after != NONE))
    }
}
