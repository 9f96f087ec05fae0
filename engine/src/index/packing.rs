//! The packed form of a block of nodes: variable-length integers, most of them differences from
//! the node's own id or from the node before. The cache holds it as it is.

use ruff_text_size::TextRange;

use super::model::*;

/// Larger blocks pack tighter, and smaller ones unpack less that nothing reads.
pub(super) const BLOCK: usize = 16;

/// The last block of a file is filled up with blanks.
pub(super) type Block = [Node; BLOCK];

fn blank() -> Node {
    Node {
        range: TextRange::default(),
        scope: ScopeId::MODULE,
        parent: Parent::Consumed,
        kind: Kind::Opaque,
    }
}

/// Appends a block's `nodes`, the first of which is `first`, to `bytes`.
pub(super) fn pack(first: NodeId, nodes: &[Node], bytes: &mut Vec<u8>) {
    let mut writer = Writer { bytes: [0; ROOM], length: 0, id: first.position() };
    let mut before = &blank();
    for node in nodes {
        let enters_scope = node.scope != before.scope;
        writer.difference(node.range.start().into(), before.range.start().into());
        // No file that is held in memory is long enough to need the top bit.
        writer.number(u32::from(node.range.len()) << 1 | u32::from(enters_scope));
        if enters_scope {
            node.scope.write(&mut writer);
        }
        node.parent.write(&mut writer);
        node.kind.write(&mut writer);
        (writer.id, before) = (writer.id + 1, node);
    }
    bytes.extend_from_slice(&writer.bytes[..writer.length]);
}

pub(super) fn unpack(first: NodeId, bytes: &[u8]) -> Block {
    let (mut reader, mut before) = (Reader { bytes: bytes.iter(), id: first.position() }, blank());
    let mut block = [blank(); BLOCK];
    for node in &mut block {
        if reader.bytes.len() == 0 {
            break;
        }
        let (start, length) = (reader.difference(before.range.start().into()), reader.number());
        *node = Node {
            range: TextRange::at(start.into(), (length >> 1).into()),
            scope: if length & 1 == 1 { Field::read(&mut reader) } else { before.scope },
            parent: Field::read(&mut reader),
            kind: Field::read(&mut reader),
        };
        (reader.id, before) = (reader.id + 1, *node);
    }
    block
}

/// A node has at most 12 numbers, of at most 5 bytes each.
const ROOM: usize = (BLOCK * 12 * 5).next_power_of_two();

/// It writes to the stack, where the compiler can keep the length in a register.
struct Writer {
    bytes: [u8; ROOM],
    length: usize,
    /// The node that is being written.
    id: u32,
}

impl Writer {
    #[inline(always)]
    fn byte(&mut self, byte: u8) {
        self.bytes[self.length] = byte;
        self.length += 1;
    }

    #[inline(always)]
    fn number(&mut self, mut number: u32) {
        while number >= 0x80 {
            self.byte(number as u8 | 0x80);
            number >>= 7;
        }
        self.byte(number as u8);
    }

    #[inline(always)]
    fn difference(&mut self, number: u32, from: u32) {
        let difference = number.wrapping_sub(from).cast_signed();
        self.number((difference << 1 ^ difference >> 31).cast_unsigned());
    }
}

struct Reader<'a> {
    bytes: std::slice::Iter<'a, u8>,
    /// The node that is being read.
    id: u32,
}

impl Reader<'_> {
    #[inline(always)]
    fn number(&mut self) -> u32 {
        let (mut number, mut shift) = (0, 0);
        for &byte in &mut self.bytes {
            number |= u32::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                break;
            }
            shift += 7;
        }
        number
    }

    #[inline(always)]
    fn difference(&mut self, from: u32) -> u32 {
        let number = self.number();
        from.wrapping_add(number >> 1 ^ (number & 1).wrapping_neg())
    }
}

/// A part of a node.
trait Field {
    fn write(self, writer: &mut Writer);
    fn read(reader: &mut Reader) -> Self;
}

/// Packs each type as the number that its first closure gives and its second takes.
macro_rules! numbers {
    ($($type:ty: $to:expr, $from:expr;)*) => {$(
        impl Field for $type {
            #[inline(always)]
            fn write(self, writer: &mut Writer) {
                writer.number(($to)(self));
            }

            #[inline(always)]
            fn read(reader: &mut Reader) -> Self {
                ($from)(reader.number())
            }
        }
    )*};
}

numbers! {
    u32: u32::from, u32::from;
    u8: u32::from, |number| number as u8;
    bool: u32::from, |number| number != 0;
    NameId: |NameId(id)| id, NameId;
    ScopeId: |ScopeId(id)| id, ScopeId;
    ImportId: |ImportId(id)| id, ImportId;
}

impl Field for NodeId {
    #[inline(always)]
    fn write(self, writer: &mut Writer) {
        writer.difference(self.position(), writer.id);
    }

    #[inline(always)]
    fn read(reader: &mut Reader) -> Self {
        Self::at(reader.difference(reader.id))
    }
}

impl Field for List {
    #[inline(always)]
    fn write(self, writer: &mut Writer) {
        writer.number(self.0);
        writer.number(self.1 - self.0);
    }

    #[inline(always)]
    fn read(reader: &mut Reader) -> Self {
        let start = reader.number();
        Self(start, start + reader.number())
    }
}

/// Packs each enum as the number of its variant, and then that variant's fields. Both directions
/// come from one list, and a variant or field that is missing there does not compile.
macro_rules! enums {
    ($($type:ident {
        $($tag:literal $variant:ident $({ $($field:ident),* })? $(( $($item:ident),* ))?,)*
    })*) => {$(
        impl Field for $type {
            #[inline(always)]
            fn write(self, writer: &mut Writer) {
                match self {$(
                    Self::$variant $({ $($field),* })? $(( $($item),* ))? => {
                        writer.number($tag);
                        $($($field.write(writer);)*)?
                        $($($item.write(writer);)*)?
                    }
                )*}
            }

            #[inline(always)]
            fn read(reader: &mut Reader) -> Self {
                match reader.number() {
                    $($tag => {
                        $($(let $field = Field::read(reader);)*)?
                        $($(let $item = Field::read(reader);)*)?
                        Self::$variant $({ $($field),* })? $(( $($item),* ))?
                    })*
                    _ => unreachable!("only `write` makes these bytes"),
                }
            }
        }
    )*};
}

enums! {
    Ctx { 0 Load, 1 Store, 2 Delete, 3 Declare, }
    Container { 0 List, 1 Tuple, 2 Set, 3 Dict, 4 Iterator, }
    Op { 0 Add, 1 Modulo, 2 Union, 3 And, 4 Or, 5 Equal, 6 NotEqual, 7 Contains, 8 Other, }
    Parent {
        0 Node(node),
        1 Consumed,
        2 Assigned,
        3 Returned,
        4 Annotation,
        5 Docstring,
        6 Decorator(scope),
        7 Base(scope),
        8 Default(scope),
        9 Lost,
    }
    Kind {
        0 Name { name, ctx },
        1 Attr { value, name, ctx, length },
        2 Call { func, args },
        3 Keyword { name, value },
        4 Star(value),
        5 DoubleStar(value),
        6 Str { open, close, plain },
        7 Bytes,
        8 Formatted(parts),
        9 Text,
        10 Echo(value),
        11 Sequence(container, items),
        12 Dict(items),
        13 Pair { key, value },
        14 Comprehension { container, element },
        15 Subscript { value, index, ctx },
        16 Slice,
        17 Binary { op, left, right },
        18 Either(op, operands),
        19 Not(value),
        20 Lambda(scope),
        21 Await(value),
        22 Same(value),
        23 Element(of),
        24 Item { of, index },
        25 Entered(manager),
        26 InstanceOf(classes),
        27 ImportPart { import, name, depth },
        28 ImportMember { import, name },
        29 PatternKeyword { class, name },
        30 None,
        31 Number,
        32 Bool(value),
        33 Ellipsis,
        34 Opaque,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_of_every_width_survive() {
        let widths = [0, 1, 63, 64, 127, 128, 16_383, 16_384, 1 << 21, 1 << 28, (1 << 31) - 1, 5];
        let nodes = widths.map(|n| Node {
            range: TextRange::at(n.into(), n.into()),
            scope: ScopeId(n / 2),
            parent: Parent::Node(NodeId::at(n)),
            kind: Kind::Call { func: NodeId::at(u32::MAX - 1 - n), args: List(n, 2 * n) },
        });
        for first in widths.map(NodeId::at) {
            let mut bytes = Vec::new();
            pack(first, &nodes, &mut bytes);
            assert_eq!(unpack(first, &bytes)[..nodes.len()], nodes);
        }
    }
}
