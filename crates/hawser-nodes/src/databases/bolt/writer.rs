//! Writing a new, small database.

use std::collections::BTreeMap;

use super::{
    BUCKET_ELEMENT, ELEMENT_BYTES, FREELIST_PAGE, LEAF_PAGE, MAGIC, META_PAGE, PAGE_HEADER_BYTES,
    VERSION, checksum,
};

const PAGE_BYTES: usize = 4096;
/// The list of free pages follows the two meta pages.
const FREELIST_ID: u64 = 2;

/// A bucket to write. It becomes one leaf, so it must have fewer than 65,536 keys.
#[derive(Default)]
pub(in crate::databases) struct Bucket(BTreeMap<Vec<u8>, Item>);

enum Item {
    Value(Vec<u8>),
    Bucket(Bucket),
}

impl Bucket {
    /// Adds a value.
    pub(in crate::databases) fn value(
        mut self,
        key: impl AsRef<[u8]>,
        value: impl AsRef<[u8]>,
    ) -> Self {
        self.0.insert(key.as_ref().to_vec(), Item::Value(value.as_ref().to_vec()));
        self
    }

    /// Adds a bucket within this one.
    pub(in crate::databases) fn bucket(mut self, key: impl AsRef<[u8]>, inner: Self) -> Self {
        self.0.insert(key.as_ref().to_vec(), Item::Bucket(inner));
        self
    }

    /// Adds an empty bucket under each of `keys`.
    pub(in crate::databases) fn empty_buckets(self, keys: &[&str]) -> Self {
        keys.iter().fold(self, |outer, key| outer.bucket(key, Self::default()))
    }

    /// The bytes of a database whose root is this bucket.
    pub(in crate::databases) fn to_file(&self) -> Vec<u8> {
        let mut file = vec![0; FREELIST_ID as usize * PAGE_BYTES];
        append_page(&mut file, FREELIST_PAGE, 0, &[]);
        let root = self.append_to(&mut file);
        let page_count = (file.len() / PAGE_BYTES) as u64;
        let mut meta_pages = Vec::new();
        for transaction in [0, 1] {
            let mut meta = [MAGIC, VERSION, PAGE_BYTES as u32, 0].map(u32::to_le_bytes).concat();
            let numbers = [root, 0, FREELIST_ID, page_count, transaction];
            meta.extend(numbers.map(u64::to_le_bytes).concat());
            meta.extend(checksum(&meta).to_le_bytes());
            append_page(&mut meta_pages, META_PAGE, 0, &meta);
        }
        file.splice(..meta_pages.len(), meta_pages);
        file
    }

    /// Appends its inner buckets and then its own leaf, whose id it gives.
    fn append_to(&self, file: &mut Vec<u8>) -> u64 {
        let mut elements = Vec::new();
        let mut contents = Vec::new();
        for (index, (key, item)) in self.0.iter().enumerate() {
            let (flags, value) = match item {
                Item::Value(value) => (0, value.clone()),
                // Its root page, and its sequence number.
                Item::Bucket(inner) => {
                    (BUCKET_ELEMENT, [inner.append_to(file), 0].map(u64::to_le_bytes).concat())
                }
            };
            let distance_to_key = (self.0.len() - index) * ELEMENT_BYTES + contents.len();
            let fields = [flags, distance_to_key as u32, key.len() as u32, value.len() as u32];
            elements.extend(fields.map(u32::to_le_bytes).concat());
            contents.extend(key);
            contents.extend(value);
        }
        append_page(file, LEAF_PAGE, self.0.len() as u16, &[elements, contents].concat())
    }
}

/// Appends a page, with as many further ones as `body` needs, and gives its id.
fn append_page(file: &mut Vec<u8>, kind: u16, element_count: u16, body: &[u8]) -> u64 {
    let id = (file.len() / PAGE_BYTES) as u64;
    let further_pages = (PAGE_HEADER_BYTES + body.len()).div_ceil(PAGE_BYTES) - 1;
    file.extend(id.to_le_bytes());
    file.extend(kind.to_le_bytes());
    file.extend(element_count.to_le_bytes());
    file.extend((further_pages as u32).to_le_bytes());
    file.extend(body);
    file.resize(file.len().next_multiple_of(PAGE_BYTES), 0);
    id
}
