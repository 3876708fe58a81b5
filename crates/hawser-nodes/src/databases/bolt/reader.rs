//! Finding values in a database that may be damaged. `None` means that it is.

use std::ops::Range;

use super::{
    BRANCH_PAGE, BUCKET_ELEMENT, ELEMENT_BYTES, LEAF_PAGE, MAGIC, META_BYTES, PAGE_HEADER_BYTES,
    checksum,
};

/// A bucket's value starts with its root page's id and its sequence number.
const BUCKET_HEADER_BYTES: usize = 16;

/// A database, as its last commit left it.
pub(in crate::databases) struct Reader<'a> {
    file: &'a [u8],
    page_bytes: usize,
    root_id: usize,
}

/// One key of a bucket.
pub(in crate::databases) struct Entry<'a> {
    pub(in crate::databases) key: &'a [u8],
    /// Where its value is in the file. Values have no checksum, so one can be changed in place.
    pub(in crate::databases) value: Range<usize>,
    pub(in crate::databases) is_bucket: bool,
}

/// The little-endian number of `BYTES` bytes at `offset`.
fn number<const BYTES: usize>(bytes: &[u8], offset: usize) -> Option<usize> {
    let mut padded = [0; 8];
    padded[..BYTES].copy_from_slice(bytes.get(offset..)?.first_chunk::<BYTES>()?);
    u64::from_le_bytes(padded).try_into().ok()
}

impl<'a> Reader<'a> {
    pub(in crate::databases) fn open(file: &'a [u8]) -> Option<Self> {
        let page_bytes = number::<4>(file, PAGE_HEADER_BYTES + 8)?;
        // Commits take the two meta pages in turn, and the later one that is whole counts.
        let read_meta = |offset: usize| {
            let page = file.get(offset..)?.get(PAGE_HEADER_BYTES..)?;
            let (meta, rest) = page.split_at_checked(META_BYTES)?;
            let is_whole = meta.starts_with(&MAGIC.to_le_bytes())
                && rest.starts_with(&checksum(meta).to_le_bytes());
            let transaction = number::<8>(meta, 48)?;
            is_whole.then_some((transaction, number::<8>(meta, 16)?))
        };
        let (_, root_id) = [0, page_bytes].into_iter().filter_map(read_meta).max()?;
        Some(Self { file, page_bytes, root_id })
    }

    /// The entries of the bucket at `path`, in no order. One that does not exist has none.
    pub(in crate::databases) fn entries(&self, path: &[&[u8]]) -> Option<Vec<Entry<'a>>> {
        let mut entries = self.entries_under(self.root_id.checked_mul(self.page_bytes)?)?;
        for name in path {
            let Some(bucket) = entries.iter().find(|it| it.is_bucket && it.key == *name) else {
                return Some(Vec::new());
            };
            let offset = match number::<8>(self.file, bucket.value.start)? {
                // A small bucket has its leaf within its value.
                0 => bucket.value.start + BUCKET_HEADER_BYTES,
                id => id.checked_mul(self.page_bytes)?,
            };
            entries = self.entries_under(offset)?;
        }
        Some(entries)
    }

    /// The entries in the tree of pages whose root starts at `offset`.
    fn entries_under(&self, offset: usize) -> Option<Vec<Entry<'a>>> {
        // No tree has more elements than fit in the file, so this ends a walk that goes in circles.
        let mut elements_left = self.file.len() / ELEMENT_BYTES;
        let mut waiting = vec![offset];
        let mut entries = Vec::new();
        while let Some(offset) = waiting.pop() {
            let page = self.file.get(offset..)?;
            let kind = number::<2>(page, 8)? as u16;
            let count = number::<2>(page, 10)?;
            elements_left = elements_left.checked_sub(count)?;
            for index in 0..count {
                let element = offset + PAGE_HEADER_BYTES + index * ELEMENT_BYTES;
                match kind {
                    LEAF_PAGE => entries.push(self.entry(element)?),
                    BRANCH_PAGE => {
                        let child = number::<8>(self.file, element + 8)?;
                        waiting.push(child.checked_mul(self.page_bytes)?);
                    }
                    _ => return None,
                }
            }
        }
        Some(entries)
    }

    /// Reads a leaf's element: its flags, the distance to its key, and the two lengths.
    fn entry(&self, element: usize) -> Option<Entry<'a>> {
        let field = |index: usize| number::<4>(self.file, element + 4 * index);
        let key_start = element.checked_add(field(1)?)?;
        let value_start = key_start.checked_add(field(2)?)?;
        let value_end = value_start.checked_add(field(3)?).filter(|it| *it <= self.file.len())?;
        Some(Entry {
            key: self.file.get(key_start..value_start)?,
            value: value_start..value_end,
            is_bucket: field(0)? as u32 & BUCKET_ELEMENT != 0,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::super::Bucket;
    use super::*;

    fn values(file: &[u8], path: &[&[u8]]) -> Option<Vec<Vec<u8>>> {
        let entries = Reader::open(file)?.entries(path)?;
        Some(entries.into_iter().map(|entry| file[entry.value].to_vec()).collect())
    }

    #[test]
    fn what_is_written_is_read_even_across_pages() {
        let inner = Bucket::default().value("b", [7; 9_000]).value("a", "one");
        let outer = Bucket::default().bucket("inner", inner);
        let file = Bucket::default().bucket("outer", outer).to_file();
        assert_eq!(values(&file, &[b"outer", b"inner"]).unwrap(), [&b"one"[..], &[7; 9_000]]);
        assert_eq!(values(&file, &[b"other", b"inner"]), Some(Vec::new()));
    }

    #[test]
    fn a_damaged_file_is_told_from_an_empty_one() {
        let file = Bucket::default().value("a", "one").to_file();
        assert_eq!(values(&file[..3 * 4096 + 20], &[]), None);
        assert_eq!(values(b"text that is longer than a page's header", &[]), None);

        let mut wrong_sums = file.clone();
        wrong_sums[40] ^= 1;
        assert!(values(&wrong_sums, &[]).is_some());
        wrong_sums[4096 + 40] ^= 1;
        assert_eq!(values(&wrong_sums, &[]), None);

        let mut circle = file;
        let root = &mut circle[3 * 4096..];
        root[8] = BRANCH_PAGE as u8;
        root[24..32].copy_from_slice(&3_u64.to_le_bytes());
        assert_eq!(values(&circle, &[]), None);
    }
}
