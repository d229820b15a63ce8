//! Where a host's dashboard was last time, so that an open page finds the host again after a restart.

use std::io::{self, Write};
use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::directory::{folder, random_hex};

/// Those of hosts that have not served for longer are forgotten.
const MOST_KEPT: usize = 16;

/// Kept in `.rekindle/hosts/<port>.address`.
#[derive(Serialize, Deserialize)]
pub(crate) struct Address {
    name: String,
    /// The project's real path. A copy of the project has this file too, and must not answer its pages.
    pub project: String,
    pub port: u16,
    /// What browsers hold in place of the token: see [`crate::dashboard`].
    pub dashboard_key: String,
    /// Part of the link to the game's web build.
    pub game_key: String,
}

impl Address {
    /// Listens where a host of this name has before, in this very folder, if that port is free, and else on any.
    pub fn listen(root: &Path, name: &str) -> io::Result<(Self, TcpListener)> {
        let read = |path: PathBuf| serde_json::from_slice::<Self>(&std::fs::read(path).ok()?).ok();
        std::fs::create_dir_all(root)?;
        let project = dunce::canonicalize(root)?.display().to_string();
        let is_own = |it: &Self| it.name == name && it.project == project && it.port != 0;
        for address in newest_first(root).into_iter().filter_map(read).filter(is_own) {
            if let Ok(listener) = TcpListener::bind((Ipv4Addr::LOCALHOST, address.port)) {
                return Ok((address, listener));
            }
        }
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let port = listener.local_addr()?.port();
        Ok((
            Self { name: name.to_owned(), project, port, dashboard_key: random_hex(32)?, game_key: random_hex(12)? },
            listener,
        ))
    }

    /// The folder has to be there, and private, as publishing an entry leaves it.
    pub fn remember(&self, root: &Path) -> io::Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(folder(root))?;
        file.write_all(&serde_json::to_vec_pretty(self)?)?;
        file.persist(folder(root).join(format!("{}.address", self.port))).map_err(|failed| failed.error)?;
        for old in newest_first(root).iter().skip(MOST_KEPT) {
            // Another host may be tidying up too.
            let _ = std::fs::remove_file(old);
        }
        Ok(())
    }
}

fn newest_first(root: &Path) -> Vec<PathBuf> {
    let paths = folder(root).read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let mut paths = Vec::from_iter(paths.filter(|path| path.extension().is_some_and(|ending| ending == "address")));
    paths.sort_by_cached_key(|path| std::cmp::Reverse(path.metadata().and_then(|it| it.modified()).ok()));
    paths
}
