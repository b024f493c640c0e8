//! The file with one line for each call.
//!
//! A line is written before its call runs, with room for the outcome, which is filled in afterwards.
//! The file is opened for each line, so that it can be rotated or removed at any time.

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
};

use super::pipe::locked;

/// Where an executor records each call. A call whose line cannot be written does not run.
#[derive(Clone, Debug)]
pub struct AuditLog(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    path: PathBuf,
    /// A pipe or a device, which must stay open, and whose lines cannot be changed.
    stream: Option<File>,
    /// Whether the last write may have left half a line.
    is_torn: Mutex<bool>,
}

impl AuditLog {
    /// Appends to a file, which is made for its owner alone if need be.
    pub fn append_to(path: impl AsRef<Path>) -> io::Result<Self> {
        let path = std::path::absolute(path)?;
        let file = appending(&path)?;
        let stream = (!file.metadata()?.is_file()).then_some(file);
        Ok(Self(Arc::new(Shared { path, stream, is_torn: Mutex::new(false) })))
    }

    pub(crate) fn path(&self) -> &Path {
        &self.0.path
    }

    /// Gives the offset at which the line ends, if it can be changed.
    pub(crate) fn append(&self, line: &str) -> io::Result<Option<u64>> {
        let mut is_torn = locked(&self.0.is_torn);
        // One write, so that processes which share the file do not mix their lines.
        let mut write = |mut file: &File| {
            let text = if *is_torn { &format!("\n{line}") } else { line };
            let written = file.write(text.as_bytes())?;
            *is_torn = true;
            file.write_all(&text.as_bytes()[written..]).map(|()| *is_torn = false)
        };
        if let Some(stream) = &self.0.stream {
            return write(stream).map(|()| None);
        }
        let mut file = appending(&self.0.path)?;
        write(&file)?;
        Ok(file.stream_position().ok())
    }

    /// Replaces the text that ends at `end` with another of its length, if it is still there.
    pub(crate) fn amend(&self, end: u64, old: &str, new: &str) -> io::Result<()> {
        let mut file = File::options().read(true).write(true).open(&self.0.path)?;
        let (start, mut found) = (end.saturating_sub(old.len() as u64), vec![0; old.len()]);
        file.seek(SeekFrom::Start(start))?;
        file.read_exact(&mut found)?;
        if found != old.as_bytes() || old.len() != new.len() {
            return Err(io::ErrorKind::NotFound.into());
        }
        file.seek(SeekFrom::Start(start))?;
        file.write_all(new.as_bytes())
    }
}

fn appending(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.create(true).append(true).open(path)
}
