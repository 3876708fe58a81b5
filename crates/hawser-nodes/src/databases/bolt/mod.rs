//! The files of bbolt, the key-value store under LND: a tree of buckets, in pages.
//!
//! Numbers are in the byte order of the machine that wrote them, which is little-endian on every
//! system that LND is released for.

mod reader;
mod writer;

use std::hash::Hasher;

pub(super) use self::reader::Reader;
pub(super) use self::writer::Bucket;

const MAGIC: u32 = 0xED0C_DAED;
const VERSION: u32 = 2;

/// A page starts with its id, its kind, its count of elements, and its count of further pages.
const PAGE_HEADER_BYTES: usize = 16;
const ELEMENT_BYTES: usize = 16;
/// The part of a meta page that its checksum covers, after the header.
const META_BYTES: usize = 56;

const BRANCH_PAGE: u16 = 0x01;
const LEAF_PAGE: u16 = 0x02;
const META_PAGE: u16 = 0x04;
const FREELIST_PAGE: u16 = 0x10;
/// The flag of a leaf's element whose value is a bucket.
const BUCKET_ELEMENT: u32 = 0x01;

fn checksum(meta: &[u8]) -> u64 {
    let mut hasher = fnv::FnvHasher::default();
    hasher.write(meta);
    hasher.finish()
}
