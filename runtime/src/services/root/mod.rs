//! The root folder, for file tools and uploads.
//! Every path is opened through one directory handle, which no `..` or symlink can leave.

mod links;
mod private;

use std::{
    io::{self, BufRead, BufReader, Read, Write},
    path::{Path, PathBuf},
};

use cap_std::fs::Dir;
use cap_tempfile::TempFile;
use serde_json::json;

use self::private::PrivatePaths;
use crate::call::{ToolError, ToolResult};

pub(crate) struct Root {
    dir: Dir,
    /// The folder's real path, and its path as it was given.
    spellings: [PathBuf; 2],
    private: PrivatePaths,
}

impl Root {
    pub fn open(path: &Path, private: &[PathBuf]) -> io::Result<Self> {
        let open = || {
            let dir = Dir::open_ambient_dir(path, cap_std::ambient_authority())?;
            let spellings = [path.canonicalize()?, std::path::absolute(path)?];
            Ok(Self { dir, private: PrivatePaths::within(&spellings[0], private)?, spellings })
        };
        open().map_err(|error: io::Error| {
            io::Error::new(
                error.kind(),
                format!("cannot open the root folder {}: {error}", path.display()),
            )
        })
    }

    pub fn path(&self) -> &Path {
        &self.spellings[0]
    }

    /// An absolute path inside the root is as good as a relative one. Any other fails when opened.
    fn relative<'a>(&self, path: &'a str) -> &'a Path {
        let path = Path::new(path);
        let inside =
            self.spellings.iter().find_map(|root| path.strip_prefix(root).ok()).unwrap_or(path);
        if inside.as_os_str().is_empty() { Path::new(".") } else { inside }
    }

    fn permitted<'a>(&self, path: &'a str) -> Result<&'a Path, ToolError> {
        let relative = self.relative(path);
        match self.private.are_entered_by(self.path(), relative) {
            Ok(false) => Ok(relative),
            Ok(true) => Err(ToolError::forbidden(format!(
                "`{path}` is private to the program that runs the tools. No file tool can use it."
            ))),
            Err(error) => Err(explain(path, &error)),
        }
    }

    /// The names in a folder, sorted. A folder's name ends in `/`.
    pub fn list(&self, path: &str) -> ToolResult {
        let folder = self.permitted(path)?;
        let list = || {
            let entries = self.dir.read_dir(folder)?.map(|entry| {
                let entry = entry?;
                let mark = if entry.file_type()?.is_dir() { "/" } else { "" };
                Ok(format!("{}{mark}", entry.file_name().to_string_lossy()))
            });
            entries.collect::<io::Result<Vec<String>>>()
        };
        let mut names = list().map_err(|error| explain(path, &error))?;
        names.sort();
        Ok(names.into())
    }

    pub fn read(&self, path: &str, offset: usize, limit: usize, max_bytes: usize) -> ToolResult {
        let mut bytes = self
            .read_lines(self.permitted(path)?, offset, limit, max_bytes)
            .map_err(|error| explain(path, &error))?;
        // Reading may have stopped inside a character. What is left is still long enough to be cut.
        if let Err(error) = str::from_utf8(&bytes)
            && error.valid_up_to() > max_bytes
        {
            bytes.truncate(error.valid_up_to());
        }
        let text = String::from_utf8(bytes)
            .map_err(|_| ToolError::invalid(format!("`{path}` is not UTF-8 text.")))?;
        Ok(text.into())
    }

    /// The file's first `most` bytes.
    #[cfg(feature = "integrations")]
    pub fn bytes(&self, path: &str, most: usize) -> Result<Vec<u8>, ToolError> {
        let mut bytes = Vec::new();
        self.open_file(self.permitted(path)?)
            .and_then(|file| file.take(most as u64).read_to_end(&mut bytes))
            .map_err(|error| explain(path, &error))?;
        Ok(bytes)
    }

    fn open_file(&self, path: &Path) -> io::Result<cap_std::fs::File> {
        // Opening a pipe or a device could block for ever.
        if !self.dir.metadata(path)?.is_file() {
            return Err(io::ErrorKind::IsADirectory.into());
        }
        self.dir.open(path)
    }

    fn read_lines(
        &self,
        path: &Path,
        offset: usize,
        limit: usize,
        max_bytes: usize,
    ) -> io::Result<Vec<u8>> {
        let mut file = BufReader::new(self.open_file(path)?);
        for _ in 0..offset {
            if file.skip_until(b'\n')? == 0 {
                break;
            }
        }
        let (mut file, mut bytes) = (file.take(max_bytes.saturating_add(8) as u64), Vec::new());
        for _ in 0..limit {
            if file.read_until(b'\n', &mut bytes)? == 0 {
                break;
            }
        }
        Ok(bytes)
    }

    pub fn write(&self, path: &str, content: &str) -> ToolResult {
        self.replace(self.permitted(path)?, content).map_err(|error| explain(path, &error))?;
        Ok(json!({ "path": path, "bytes_written": content.len() }))
    }

    /// Writes beside the file and renames, so that a reader or a crash sees the old text or the new.
    fn replace(&self, path: &Path, content: &str) -> io::Result<()> {
        let (path, permissions) = match self.dir.symlink_metadata(path) {
            // A link stays a link: its target is replaced.
            Ok(_) => match self.dir.metadata(path)? {
                old if !old.is_file() => return Err(io::ErrorKind::IsADirectory.into()),
                old if old.permissions().readonly() => {
                    return Err(io::ErrorKind::ReadOnlyFilesystem.into());
                }
                old => (self.dir.canonicalize(path)?, Some(old.permissions())),
            },
            Err(error) if error.kind() == io::ErrorKind::NotFound => (path.to_owned(), None),
            Err(error) => return Err(error),
        };
        let name = path.file_name().ok_or(io::ErrorKind::IsADirectory)?;
        let parent =
            path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
        self.dir.create_dir_all(parent)?;
        let folder = self.dir.open_dir(parent)?;
        let mut file = TempFile::new(&folder)?;
        if let Some(permissions) = permissions {
            file.as_file().set_permissions(permissions)?;
        }
        file.write_all(content.as_bytes())?;
        file.as_file().sync_all()?;
        file.replace(name)
    }
}

fn explain(path: &str, error: &io::Error) -> ToolError {
    use io::ErrorKind::*;
    match error.kind() {
        NotFound => ToolError::not_found(format!("`{path}` does not exist.")),
        // cap-std makes this error itself, so it has no code from the system.
        PermissionDenied if error.raw_os_error().is_none() => ToolError::forbidden(format!(
            "`{path}` leads outside the root folder. Use a relative path inside it."
        )),
        PermissionDenied => ToolError::forbidden(format!("The system denies access to `{path}`.")),
        ReadOnlyFilesystem => ToolError::forbidden(format!("`{path}` is read-only.")),
        IsADirectory => ToolError::invalid(format!("`{path}` is not a regular file.")),
        NotADirectory => {
            ToolError::invalid(format!("`{path}` is not a folder, or is not inside one."))
        }
        InvalidInput | InvalidFilename => {
            ToolError::invalid(format!("`{path}` is not a valid path."))
        }
        _ => ToolError::internal(format!("`{path}`: {error}.")),
    }
}
