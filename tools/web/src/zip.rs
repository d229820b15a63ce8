//! Zips in memory: the project's, and that of a world.

use std::io::{self, Read, Write};

use flate2::read::DeflateDecoder;
use rawzip::{CompressionMethod, ZipArchive, ZipArchiveWriter};
use rekindle::SavedWorld;

/// A zip for the player to download. Unzipped into a desktop game's `saves`, it is the world `name` there.
pub fn zip_of_world(name: &str, world: &SavedWorld) -> Vec<u8> {
    let write = || {
        let mut zip = ZipArchiveWriter::new(Vec::new());
        for (file, text) in world.files() {
            let (mut entry, checksum) = zip.new_file(format!("{name}/{file}").as_str()).start()?;
            let mut writer = checksum.wrap(&mut entry);
            writer.write_all(text.as_bytes())?;
            let (_, written) = writer.finish()?;
            entry.finish(written)?;
        }
        zip.finish()
    };
    write().expect("memory takes all that is written")
}

/// For the game's own zip, which `bundle` has written. A stranger's is for the kernel to read, which has limits.
pub(crate) fn unzip(bytes: &[u8]) -> Result<Vec<(String, Vec<u8>)>, rawzip::Error> {
    let (zip, mut files) = (ZipArchive::from_slice(bytes)?, Vec::new());
    for record in zip.entries() {
        let record = record?;
        let (entry, mut bytes) = (zip.get_entry(record.wayfinder())?, Vec::new());
        let reader: Box<dyn io::Read> = match record.compression_method() {
            CompressionMethod::DEFLATE => Box::new(DeflateDecoder::new(entry.data())),
            _ => Box::new(entry.data()),
        };
        entry.verifying_reader(reader).read_to_end(&mut bytes)?;
        if !record.is_dir() {
            files.push((String::from_utf8_lossy(record.file_path().as_bytes()).into_owned(), bytes));
        }
    }
    Ok(files)
}
