//! Waits for files to be saved.
//!
//! It looks at them in turn, since the system's notifications miss network and container mounts, and
//! lose a file whose folder or symlink is replaced.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    time::{Duration, Instant, SystemTime},
};

const PAUSE: Duration = Duration::from_millis(100);
/// An editor may remove or empty a file first, and write it a while later.
const PATIENCE_WITH_BLANKS: Duration = Duration::from_secs(1);

#[derive(Clone, PartialEq)]
struct Stamp {
    modified: Option<SystemTime>,
    bytes: u64,
    /// A file that is moved or copied into place may have the old one's time and size.
    identity: (u64, i64, i64),
}

impl Stamp {
    fn of(path: &Path) -> Option<Self> {
        let facts = std::fs::metadata(path).ok()?;
        #[cfg(unix)]
        let identity = {
            use std::os::unix::fs::MetadataExt;
            (facts.ino(), facts.ctime(), facts.ctime_nsec())
        };
        #[cfg(not(unix))]
        let identity = Default::default();
        Some(Self { modified: facts.modified().ok(), bytes: facts.len(), identity })
    }
}

#[derive(Clone, Default, PartialEq)]
pub(super) struct Watched(BTreeMap<PathBuf, Option<Stamp>>);

impl Watched {
    /// These files, which were read from `read_at` on. One that was saved meanwhile counts as changed.
    pub fn set(&mut self, paths: impl IntoIterator<Item = PathBuf>, read_at: SystemTime) {
        let is_newer = |time: SystemTime| time > read_at && time <= SystemTime::now();
        let as_read = |path: &Path| Stamp::of(path).filter(|it| !it.modified.is_some_and(is_newer));
        let stamped = |path: PathBuf| {
            let stamp = self.0.get(&path).cloned().unwrap_or_else(|| as_read(&path));
            (path, stamp)
        };
        self.0 = paths.into_iter().map(stamped).collect();
    }

    pub fn paths(&self) -> impl Iterator<Item = PathBuf> {
        self.0.keys().cloned()
    }

    /// Returns once a file has changed, and all have stopped changing.
    pub async fn saved(&mut self) {
        let (mut last, mut since) = (self.clone(), Instant::now());
        loop {
            let began = Instant::now();
            let paths: Vec<PathBuf> = self.paths().collect();
            let look = move || {
                Self(paths.into_iter().map(|path| (path.clone(), Stamp::of(&path))).collect())
            };
            let now = tokio::task::spawn_blocking(look).await.unwrap_or_else(|_| last.clone());
            if now != last {
                (last, since) = (now, Instant::now());
            } else if now != *self
                && (!self.is_blanked_in(&now) || since.elapsed() > PATIENCE_WITH_BLANKS)
            {
                return *self = now;
            }
            // With thousands of files, looking still takes a small share of the time.
            tokio::time::sleep((began.elapsed() * 50).clamp(PAUSE, 20 * PAUSE)).await;
        }
    }

    fn is_blanked_in(&self, now: &Self) -> bool {
        let is_blank = |stamp: &Option<Stamp>| stamp.as_ref().is_none_or(|it| it.bytes == 0);
        self.0.values().zip(now.0.values()).any(|(old, new)| is_blank(new) && !is_blank(old))
    }
}
