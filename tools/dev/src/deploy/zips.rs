//! A zipped pack without its tests.

use std::io::Write;

use rawzip::extra_fields::ExtraFieldId;
use rawzip::path::EntryPath;
use rawzip::{DataDescriptorOutput, Header, ZipArchive, ZipArchiveWriter, ZipFileHeaderRecord};

/// `None` if it has none. The other entries are copied as they are packed.
pub(crate) fn without_tests(zip: &[u8]) -> Result<Option<Vec<u8>>, rawzip::Error> {
    let archive = ZipArchive::from_slice(zip)?;
    let mut records: Vec<ZipFileHeaderRecord> = archive.entries().collect::<Result<_, _>>()?;
    let depth = usize::from(!records.iter().any(|record| parts(record) == [b"pack.ron"]));
    let is_a_test = |record: &mut ZipFileHeaderRecord| parts(record).get(depth).is_some_and(|part| part == b"tests");
    if records.extract_if(.., is_a_test).count() == 0 {
        return Ok(None);
    }
    let mut copy = ZipArchiveWriter::new(Vec::new());
    for record in records.iter().filter(|record| !record.is_dir()) {
        let name = record.file_path().as_bytes();
        let path = match std::str::from_utf8(name) {
            Ok(name) if record.flags().is_utf8() => EntryPath::conformant(name),
            _ => EntryPath::verbatim(name),
        };
        let mut file = copy
            .new_file(path)
            .compression_method(record.compression_method())
            .encrypted(record.flags().is_encrypted())
            .unix_permissions(record.mode().value());
        for (id, field) in record.extra_fields().filter(|(id, _)| *id == ExtraFieldId::INFO_ZIP_UNICODE_PATH) {
            file = file.extra_field(id, field, Header::default())?;
        }
        let (mut entry, _) = file.start()?;
        entry.write_all(archive.get_entry(record.wayfinder())?.data())?;
        entry.finish(DataDescriptorOutput::new(record.crc32(), record.uncompressed_size_hint()))?;
    }
    copy.finish().map(Some)
}

fn parts<'a>(record: &ZipFileHeaderRecord<'a>) -> Vec<&'a [u8]> {
    let parts = record.file_path().as_bytes().split(|byte| b"/\\".contains(byte));
    parts.filter(|part| !matches!(*part, b"" | b".")).collect()
}
