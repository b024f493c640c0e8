//! Where a path really leads, through symlinks.

use std::path::{Component, Path, PathBuf};

use super::Root;
use crate::catalog::rules::Truth;

/// No system opens a path of more steps, and each costs a look-up.
pub(super) const MAX_STEPS: usize = 2048;

impl Root {
    /// Whether all that a file tool would open or make for `path` is in the folder.
    pub fn is_under(&self, path: &str, folder: &str) -> Truth {
        let (Some((real, made)), Some((folder, _))) = (self.walk(path), self.walk(folder)) else {
            return Truth::Unknown;
        };
        let is_inside = real.starts_with(&folder);
        match made.iter().all(|other| other.starts_with(&folder) == is_inside) {
            true => is_inside.into(),
            false => Truth::Unknown,
        }
    }

    /// The real path, and the missing folders that it enters and leaves, which a write would make.
    fn walk(&self, path: &str) -> Option<(PathBuf, Vec<PathBuf>)> {
        let (mut real, mut made) = (self.path().to_owned(), Vec::new());
        let path: &Path = self.relative(path);
        if path.components().count() > MAX_STEPS {
            return None;
        }
        for step in path.components() {
            if step == Component::ParentDir && !real.exists() {
                made.push(real.clone());
            }
            follow(&mut real, step);
            // Only a link that leads nowhere is still a link here.
            if real.is_symlink() {
                return None;
            }
        }
        Some((real, made))
    }
}

/// Takes one step, through a symlink if it is one.
pub(super) fn follow(real: &mut PathBuf, step: Component<'_>) {
    match step {
        Component::CurDir => {}
        Component::ParentDir => {
            real.pop();
        }
        Component::Prefix(_) | Component::RootDir => real.push(step),
        Component::Normal(name) => {
            real.push(name);
            if let Ok(target) = real.canonicalize() {
                *real = target;
            }
        }
    }
}
