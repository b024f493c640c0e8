//! Where the commands keep their data.

use std::path::PathBuf;

use anyhow::{Context, Result};
use tooldef_runtime::{credentials::SecretKeys, store::Store};

/// The user's data folder or, where there is none, the working folder.
fn data_folder() -> PathBuf {
    dirs::data_local_dir().map_or_else(|| ".tooldef".into(), |folder| folder.join("tooldef"))
}

/// Nothing is opened or made until a command uses it.
pub(crate) fn store() -> Store {
    let named = std::env::var("TOOLDEF_DATABASE_URL").ok().filter(|url| !url.is_empty());
    Store::lazy(named.unwrap_or_else(|| {
        let path = data_folder().join("tooldef.db").display().to_string();
        format!("sqlite://{}", path.replace('%', "%25").replace('?', "%3F"))
    }))
}

pub(crate) fn secret_keys() -> Result<SecretKeys> {
    match std::env::var("TOOLDEF_SECRET_KEY").ok().filter(|keys| !keys.is_empty()) {
        Some(keys) => SecretKeys::new(&keys).context("TOOLDEF_SECRET_KEY"),
        None => Ok(SecretKeys::file(data_folder().join("secret.key"))),
    }
}
