//! A zip's table of contents, and the unpacking of one entry.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use flate2::read::DeflateDecoder;
use rawzip::extra_fields::ExtraFieldId;
use rawzip::{
    CompressionMethod, ErrorKind, FileReader, RECOMMENDED_BUFFER_SIZE, ReaderAt, ZipArchive, ZipArchiveEntryWayfinder,
    ZipFileHeaderRecord, ZipLocator,
};
use rekindle_vm::size;

use crate::budgets::Budgets;
use crate::source::limits::check_path;

pub(super) const GET_IT_AGAIN: &str = "help: wait until it has been copied, or download it again";
const START_OF_AN_ENTRY: [u8; 4] = *b"PK\x03\x04";

pub(super) struct Zip(ZipArchive<Box<dyn ReaderAt>>);

/// Where a zip's bytes are.
#[derive(Clone)]
pub(in crate::source) enum Origin {
    File(Arc<Path>),
    Memory(Arc<[u8]>),
}

/// Bytes are not compared, since that would be done once for each file in the zip.
impl PartialEq for Origin {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::File(one), Self::File(other)) => one == other,
            (Self::Memory(one), Self::Memory(other)) => Arc::ptr_eq(one, other),
            _ => false,
        }
    }
}

/// A line of the table of contents.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Entry {
    place: ZipArchiveEntryWayfinder,
    method: CompressionMethod,
    is_encrypted: bool,
    pub size: u64,
    pub checksum: u32,
    pub is_link: bool,
}

impl Zip {
    pub fn open(origin: &Origin) -> Result<Self, rawzip::Error> {
        let (length, reader): (_, Box<dyn ReaderAt>) = match origin {
            Origin::File(path) => {
                let file = File::open(path)?;
                (file.metadata()?.len(), Box::new(FileReader::from(file)))
            }
            Origin::Memory(bytes) => (bytes.len() as u64, Box::new(bytes.clone())),
        };
        let found = ZipLocator::new().locate_in_reader(reader, &mut vec![0; RECOMMENDED_BUFFER_SIZE], length);
        found.map(Self).map_err(|(_, error)| error)
    }

    /// Each entry with its name, in whatever encoding that has. Nothing has been unpacked when this refuses.
    pub fn contents(&self, budgets: &Budgets) -> Result<Vec<(Vec<u8>, Entry)>, String> {
        let mut buffer = vec![0; RECOMMENDED_BUFFER_SIZE];
        let (mut records, mut entries) = (self.0.entries(&mut buffer), Vec::new());
        let (mut total, mut packed, mut start) = (0_u64, 0_u64, self.0.directory_offset());
        while let Some(record) = records.next_entry().map_err(unreadable)? {
            total = total.saturating_add(record.uncompressed_size_hint());
            packed = packed.saturating_add(record.compressed_size_hint());
            start = start.min(record.local_header_offset());
            if entries.len() == budgets.archive_files {
                return Err(format!("the zip has more than the limit of {} files", budgets.archive_files));
            } else if total > budgets.archive_size as u64 {
                return Err(format!("the zip unpacks to more than the limit of {}", size(budgets.archive_size)));
            }
            let name = name_of(&record);
            check_path(&name)?;
            entries.push((name, Entry::of(&record)));
        }
        // Once a zip has lost its end, the last table of contents in it may be that of a zip which it holds.
        let is_inside_another = start > 0 && self.starts_with_an_entry();
        if is_inside_another || (entries.len() as u64) < self.0.entries_hint() {
            return Err(cut_short());
        }
        // Entries that share their bytes could have a small zip read thousands of times over.
        if packed > self.0.directory_offset() {
            return Err(format!("the zip is damaged: its entries overlap\n{GET_IT_AGAIN}"));
        }
        Ok(entries)
    }

    fn starts_with_an_entry(&self) -> bool {
        let mut first = [0; 4];
        self.0.get_ref().read_exact_at(&mut first, 0).is_ok() && first == START_OF_AN_ENTRY
    }

    /// Never yields more than the table of contents has promised, which is what the limits were held against.
    pub fn unpack(&self, entry: Entry) -> io::Result<Vec<u8>> {
        let found = self.0.get_entry(entry.place).map_err(io::Error::other)?;
        let (mut bytes, most) = (Vec::new(), entry.size.saturating_add(1));
        match entry.method {
            CompressionMethod::DEFLATE => DeflateDecoder::new(found.reader()).take(most).read_to_end(&mut bytes)?,
            _ => found.reader().take(most).read_to_end(&mut bytes)?,
        };
        if bytes.len() as u64 != entry.size || crc32fast::hash(&bytes) != entry.checksum {
            return Err(io::Error::other("it does not have the size and the checksum that the zip gives for it"));
        }
        Ok(bytes)
    }
}

impl Entry {
    fn of(record: &ZipFileHeaderRecord) -> Self {
        Self {
            place: record.wayfinder(),
            method: record.compression_method(),
            is_encrypted: record.flags().is_encrypted(),
            size: record.uncompressed_size_hint(),
            checksum: record.crc32(),
            is_link: record.mode().is_symlink(),
        }
    }

    pub fn check_packing(self, path: &str) -> Result<(), String> {
        if self.is_encrypted {
            Err("the zip has a password\nhelp: unzip it".into())
        } else if ![CompressionMethod::STORE, CompressionMethod::DEFLATE].contains(&self.method) {
            Err(format!("{path} in the zip is packed in another way than with Deflate\nhelp: unzip it"))
        } else {
            Ok(())
        }
    }
}

/// Some programs add the name in UTF-8 as an extra field. Others rename the entry and leave that field
/// as it was, which its checksum of the name gives away.
fn name_of(record: &ZipFileHeaderRecord) -> Vec<u8> {
    let name = record.file_path().as_bytes();
    let unicode = record.extra_fields().find_map(|field| match field {
        (ExtraFieldId::INFO_ZIP_UNICODE_PATH, [1, rest @ ..]) if !record.flags().is_utf8() => {
            rest.strip_prefix(&crc32fast::hash(name).to_le_bytes())
        }
        _ => None,
    });
    unicode.filter(|unicode| !unicode.is_empty()).unwrap_or(name).to_vec()
}

pub(super) fn unreadable(error: rawzip::Error) -> String {
    match error.kind() {
        ErrorKind::IO(error) if error.kind() != io::ErrorKind::UnexpectedEof => {
            format!("the zip cannot be read: {error}\n{GET_IT_AGAIN}")
        }
        _ => cut_short(),
    }
}

fn cut_short() -> String {
    format!("the zip is cut short, damaged or still being copied\n{GET_IT_AGAIN}")
}
