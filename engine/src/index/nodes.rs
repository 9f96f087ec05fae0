//! The nodes of one file: packed once it is lowered, and unpacked where they are read.
//!
//! A rename reads few of a file's nodes, and a packed one takes about a quarter of the room.

use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock};

use super::model::{NameId, Node, NodeId};
use super::packing::{BLOCK, Block, pack, unpack};
use crate::db::Meter;

#[derive(Default, serde::Serialize, serde::Deserialize)]
pub(super) struct NodeTable {
    /// Every node while the file is being lowered, and none afterwards.
    #[serde(skip)]
    open: Vec<Node>,
    /// The [`tag`] of each node's name, or zero, so that a search for a name unpacks few blocks.
    #[serde(with = "serde_bytes")]
    tags: Vec<u8>,
    #[serde(with = "serde_bytes")]
    packed: Box<[u8]>,
    /// Where each block starts in `packed`.
    starts: Box<[u32]>,
    #[serde(skip)]
    unpacked: Box<[OnceLock<Box<Block>>]>,
    #[serde(skip)]
    meter: Option<Arc<Meter>>,
}

fn tag(NameId(name): NameId) -> u8 {
    (name % 255) as u8 + 1
}

impl NodeTable {
    pub(super) fn len(&self) -> u32 {
        self.tags.len() as u32
    }

    pub(super) fn reserve(&mut self, nodes: usize) {
        self.open.reserve(nodes);
        self.tags.reserve(nodes);
    }

    #[inline]
    pub(super) fn push(&mut self, node: Node) -> NodeId {
        self.tags.push(node.name().map_or(0, tag));
        self.open.push(node);
        NodeId::at(self.len() - 1)
    }

    /// A node of a table that is not packed yet. Its name must stay as it is.
    pub(super) fn get_mut(&mut self, id: NodeId) -> &mut Node {
        &mut self.open[id.position() as usize]
    }

    pub(super) fn pack(&mut self, meter: &Arc<Meter>) {
        let nodes = std::mem::take(&mut self.open);
        let mut packed = Vec::with_capacity(nodes.len() * 12);
        self.starts = (nodes.chunks(BLOCK).enumerate())
            .map(|(block, nodes)| {
                let start = packed.len() as u32;
                pack(NodeId::at((block * BLOCK) as u32), nodes, &mut packed);
                start
            })
            .collect();
        self.packed = packed.as_slice().into();
        self.tags = self.tags.to_vec();
        self.start_reading(meter);
    }

    /// Makes room for unpacked blocks, which count in `meter`.
    pub(super) fn start_reading(&mut self, meter: &Arc<Meter>) {
        self.unpacked = self.starts.iter().map(|_| OnceLock::new()).collect();
        self.meter = Some(Arc::clone(meter));
    }

    #[inline]
    pub(super) fn get(&self, id: NodeId) -> &Node {
        let position = id.position() as usize;
        let block = position / BLOCK;
        match self.unpacked.get(block).map(OnceLock::get) {
            Some(Some(nodes)) => &nodes[position % BLOCK],
            Some(None) => &self.keep(block)[position % BLOCK],
            None => &self.open[position],
        }
    }

    #[cold]
    fn keep(&self, block: usize) -> &Block {
        self.unpacked[block].get_or_init(|| {
            if let Some(meter) = &self.meter {
                meter.bytes.fetch_add(size_of::<Block>(), Ordering::Relaxed);
            }
            Box::new(self.unpack(block))
        })
    }

    fn unpack(&self, block: usize) -> Block {
        let end = self.starts.get(block + 1).map_or(self.packed.len(), |&end| end as usize);
        unpack(NodeId::at((block * BLOCK) as u32), &self.packed[self.starts[block] as usize..end])
    }

    /// A copy of each node, in order. Unlike [`NodeTable::get`], it leaves them packed.
    pub(super) fn iter(&self) -> impl Iterator<Item = (NodeId, Node)> {
        let blocks = self.unpacked.iter().enumerate().flat_map(|(block, cell)| {
            cell.get().map_or_else(|| self.unpack(block), |nodes| **nodes)
        });
        (0..self.len()).map(NodeId::at).zip(blocks.chain(self.open.iter().copied()))
    }

    /// The nodes that spell `name`, in order.
    pub(super) fn named(&self, name: NameId) -> impl Iterator<Item = NodeId> {
        memchr::memchr_iter(tag(name), &self.tags)
            .map(|id| NodeId::at(id as u32))
            .filter(move |&id| self.get(id).name() == Some(name))
    }

    pub(super) fn forget_unpacked(&mut self) {
        self.unpacked.iter_mut().for_each(|cell| drop(cell.take()));
    }

    /// Without what has been unpacked.
    pub(super) fn heap_size(&self) -> usize {
        self.tags.len()
            + self.packed.len()
            + size_of_val(&*self.starts)
            + size_of_val(&*self.unpacked)
    }
}
