//! Bytes to text and back, by Python's rules for source files.

use encoding_rs::DecoderResult;

use super::offsets::OffsetMap;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Encoding {
    #[default]
    Utf8,
    Ascii,
    /// ISO 8859-1 itself. The web's encoding of that name is Windows-1252.
    Latin1,
    Other(&'static encoding_rs::Encoding),
}

impl Encoding {
    /// The encoding that a Python file's `coding:` comment declares, if it has one.
    pub(super) fn declared(bytes: &[u8]) -> Result<Self, String> {
        let head = String::from_utf8_lossy(&bytes[..bytes.len().min(1024)]).replace("\r\n", "\n");
        let lines = head.split(['\n', '\r']).take(2).map(str::trim_start);
        let label =
            lines.take_while(|line| line.is_empty() || line.starts_with('#')).find_map(|line| {
                line.match_indices("coding").find_map(|(at, word)| {
                    let rest = line[at + word.len()..].strip_prefix([':', '='])?.trim_start();
                    let label = rest
                        .split(|c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c))
                        .next()?;
                    (!label.is_empty()).then_some(label)
                })
            });
        match label {
            None => Ok(Self::Utf8),
            Some(label) => {
                Self::named(label).ok_or_else(|| format!("its encoding `{label}` is not supported"))
            }
        }
    }

    fn named(label: &str) -> Option<Self> {
        let label = label.to_ascii_lowercase().replace('_', "-");
        let squeezed = label.replace('-', "");
        let label = match squeezed.as_str() {
            name if name.starts_with("utf8") => return Some(Self::Utf8),
            "ascii" | "usascii" => return Some(Self::Ascii),
            "latin" | "latin1" | "l1" | "iso88591" | "isolatin1" | "latin1unix" | "latin1dos" => {
                return Some(Self::Latin1);
            }
            "cp932" | "shiftjis" => "shift_jis",
            "cp936" => "gbk",
            "cp949" | "euckr" => "euc-kr",
            "cp950" => "big5",
            "cp874" => "windows-874",
            "eucjp" => "euc-jp",
            "latin9" => "iso-8859-15",
            "macroman" => "macintosh",
            _ => &label,
        };
        let found = [label, &squeezed]
            .into_iter()
            .find_map(|label| encoding_rs::Encoding::for_label(label.as_bytes()));
        found.filter(|encoding| encoding.is_ascii_compatible()).map(Self::Other)
    }

    /// UTF-16, if `bytes` start with its byte order mark.
    pub(super) fn wide(bytes: &[u8]) -> Option<Self> {
        let (encoding, _) = encoding_rs::Encoding::for_bom(bytes)?;
        (encoding != encoding_rs::UTF_8).then_some(Self::Other(encoding))
    }

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Utf8 => "UTF-8",
            Self::Ascii => "ASCII",
            Self::Latin1 => "Latin-1",
            Self::Other(encoding) => encoding.name(),
        }
    }

    /// The text, and the map from its offsets to those of `bytes`. Invalid bytes come back whole.
    pub(super) fn decode(self, bytes: Vec<u8>) -> Result<(String, OffsetMap), Vec<u8>> {
        match self {
            Self::Ascii if !bytes.is_ascii() => Err(bytes),
            Self::Utf8 | Self::Ascii => match String::from_utf8(bytes) {
                Ok(text) => Ok((text, OffsetMap::default())),
                Err(error) => Err(error.into_bytes()),
            },
            Self::Latin1 => Ok(latin1(&bytes)),
            Self::Other(encoding) => {
                let mut decoder = encoding.new_decoder_without_bom_handling();
                let (mut text, mut map) = (String::new(), OffsetMap::default());
                // One byte at a time, because the decoder does not say where characters end.
                for (at, byte) in bytes.iter().enumerate() {
                    let before = text.len();
                    text.reserve(16);
                    let last = at + 1 == bytes.len();
                    if decoder.decode_to_string_without_replacement(&[*byte], &mut text, last).0
                        != DecoderResult::InputEmpty
                    {
                        return Err(bytes);
                    }
                    if text.len() > before {
                        map.mark(text.len(), at + 1);
                    }
                }
                Ok((text, map))
            }
        }
    }

    pub(super) fn encode(self, text: &str) -> Option<Vec<u8>> {
        match self {
            Self::Utf8 => Some(text.into()),
            Self::Ascii => text.is_ascii().then(|| text.into()),
            Self::Latin1 => text.chars().map(|c| u8::try_from(c).ok()).collect(),
            Self::Other(encoding) if encoding == encoding_rs::UTF_16LE => {
                Some(text.encode_utf16().flat_map(u16::to_le_bytes).collect())
            }
            Self::Other(encoding) if encoding == encoding_rs::UTF_16BE => {
                Some(text.encode_utf16().flat_map(u16::to_be_bytes).collect())
            }
            Self::Other(encoding) => {
                let (bytes, _, unmappable) = encoding.encode(text);
                (!unmappable).then(|| bytes.into_owned())
            }
        }
    }
}

/// Decodes any bytes at all, so a file of unknown encoding can still be searched.
pub(super) fn latin1(bytes: &[u8]) -> (String, OffsetMap) {
    let (mut text, mut map) = (String::with_capacity(bytes.len()), OffsetMap::default());
    for (at, &byte) in bytes.iter().enumerate() {
        text.push(char::from(byte));
        if !byte.is_ascii() {
            map.mark(text.len(), at + 1);
        }
    }
    (text, map)
}
