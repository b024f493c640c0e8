//! The places inside the root that no file tool may reach, such as the store and its key.

use std::{
    io,
    path::{Path, PathBuf},
};

use super::links::{MAX_STEPS, follow};

/// Real paths. They need not exist yet, so that nobody can plant a key before it is made.
pub(super) struct PrivatePaths(Vec<PathBuf>);

impl PrivatePaths {
    pub fn within(root: &Path, paths: &[PathBuf]) -> io::Result<Self> {
        let mut kept = Vec::new();
        for path in paths.iter().filter(|path| !path.as_os_str().is_empty()) {
            let mut real = PathBuf::new();
            std::path::absolute(path)?.components().for_each(|step| follow(&mut real, step));
            if real.starts_with(root) || root.starts_with(&real) {
                kept.push(real);
            }
        }
        Ok(Self(kept))
    }

    /// Whether any step of the path is in one, since writing makes the folders on the way.
    pub fn are_entered_by(&self, root: &Path, path: &Path) -> io::Result<bool> {
        if self.0.is_empty() {
            return Ok(false);
        }
        if path.components().count() > MAX_STEPS {
            return Err(io::ErrorKind::InvalidFilename.into());
        }
        let mut real = root.to_owned();
        Ok(path.components().any(|step| {
            follow(&mut real, step);
            self.0.iter().any(|private| real.starts_with(private))
        }))
    }
}
