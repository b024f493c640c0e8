//! API keys. One has 256 random bits, so a plain hash of it is safe to store.

use std::{
    collections::HashMap,
    sync::{Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use serde::Serialize;

use super::{
    Store, StoreError,
    database::Param::{Int, MaybeText, Text},
    digest, now, random_text,
};
use crate::{catalog::CapabilitySet, services::Caller};

const PREFIX: &str = "tdk_";
const ID_LENGTH: usize = 12;
/// How long a key that was found live is trusted, so that a busy caller does not cost two queries a request.
const TRUSTED_FOR: Duration = Duration::from_millis(200);

/// Keys that were live when they were looked up, by hash, and a time before any of those look-ups began.
#[derive(Default)]
pub(super) struct RecentKeys(Mutex<Option<(Instant, HashMap<String, Caller>)>>);

impl RecentKeys {
    fn lock(&self) -> MutexGuard<'_, Option<(Instant, HashMap<String, Caller>)>> {
        let mut recent = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        recent.take_if(|(since, _)| since.elapsed() >= TRUSTED_FOR);
        recent
    }

    fn get(&self, hash: &str) -> Option<Caller> {
        self.lock().as_ref()?.1.get(hash).cloned()
    }

    fn add(&self, hash: String, caller: Caller, asked_at: Instant) {
        let mut recent = self.lock();
        let (since, callers) = recent.get_or_insert_with(|| (asked_at, HashMap::new()));
        *since = asked_at.min(*since);
        callers.insert(hash, caller);
    }
}

/// What is known of an API key. The key itself is not.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ApiKey {
    /// A name for it that is no secret.
    pub id: String,
    /// The user that it acts as.
    pub user: String,
    /// That user's workspace.
    pub workspace: String,
    /// The capabilities that it is limited to, if it is.
    pub capabilities: Option<Vec<String>>,
    /// When it was made.
    pub created_at: String,
    /// When it was revoked, if it was.
    pub revoked_at: Option<String>,
    /// Whether it decides on other users' waiting calls.
    pub approver: bool,
}

/// What a new API key is for.
#[derive(Clone, Debug)]
#[must_use = "give it to `Store::issue_key`"]
pub struct NewKey {
    user: String,
    workspace: String,
    capabilities: Option<CapabilitySet>,
    is_approver: bool,
}

impl NewKey {
    /// A key that acts as this user.
    pub fn new(user: impl Into<String>, workspace: impl Into<String>) -> Self {
        Self {
            user: user.into(),
            workspace: workspace.into(),
            capabilities: None,
            is_approver: false,
        }
    }

    /// Limits it to these of the server's capabilities.
    pub fn limited_to(self, capabilities: CapabilitySet) -> Self {
        Self { capabilities: Some(capabilities), ..self }
    }

    /// Lets it decide on the waiting calls of other users in its workspace.
    pub fn approver(self, is_approver: bool) -> Self {
        Self { is_approver, ..self }
    }
}

/// A capability's name holds no comma.
fn names(joined: &str) -> impl Iterator<Item = &str> {
    joined.split(',').filter(|name| !name.is_empty())
}

impl Store {
    /// Makes a key and returns it. It cannot be read again.
    pub async fn create_key(
        &self,
        user: &str,
        workspace: &str,
        capabilities: Option<&CapabilitySet>,
    ) -> Result<String, StoreError> {
        self.issue_key(NewKey {
            capabilities: capabilities.cloned(),
            ..NewKey::new(user, workspace)
        })
        .await
    }

    /// As [`create_key`](Self::create_key), with every option.
    pub async fn issue_key(&self, wanted: NewKey) -> Result<String, StoreError> {
        let key = format!("{PREFIX}{}", random_text::<32>()?);
        let hash = digest(&key);
        let limit = wanted.capabilities.map(|set| set.iter().collect::<Vec<&str>>().join(","));
        let insert = "INSERT INTO tooldef_keys (id, hash, user_id, workspace, capabilities, created_at, is_approver) VALUES ($1, $2, $3, $4, $5, $6, $7)";
        let params = [
            Text(&hash[..ID_LENGTH]),
            Text(&hash),
            Text(&wanted.user),
            Text(&wanted.workspace),
            MaybeText(limit.as_deref()),
            Text(&now()),
            Int(wanted.is_approver.into()),
        ];
        self.database().await?.write::<()>(insert, &params).await?;
        Ok(key)
    }

    /// Every key, oldest first.
    pub async fn keys(&self) -> Result<Vec<ApiKey>, StoreError> {
        type Stored = (String, String, String, Option<String>, String, Option<String>, i64);
        let select = "SELECT id, user_id, workspace, capabilities, created_at, revoked_at, is_approver FROM tooldef_keys ORDER BY created_at, id";
        let rows: Vec<Stored> = self.database().await?.read(select, &[]).await?;
        let key = |(id, user, workspace, limit, created_at, revoked_at, is_approver): Stored| {
            let capabilities = limit.map(|joined| names(&joined).map(str::to_owned).collect());
            ApiKey {
                id,
                user,
                workspace,
                capabilities,
                created_at,
                revoked_at,
                approver: is_approver == 1,
            }
        };
        Ok(rows.into_iter().map(key).collect())
    }

    /// Revokes a key, and says whether there is one. Once this returns, no replica takes it.
    pub async fn revoke_key(&self, id_or_key: &str) -> Result<bool, StoreError> {
        let update = "UPDATE tooldef_keys SET revoked_at = COALESCE(revoked_at, $1) WHERE id = $2 OR hash = $3 RETURNING id";
        let params = [Text(&now()), Text(id_or_key), Text(&digest(id_or_key))];
        let revoked = self.database().await?.write::<()>(update, &params).await?;
        tokio::time::sleep(TRUSTED_FOR).await;
        Ok(!revoked.is_empty())
    }

    /// The caller that a key stands for, if it is a live one.
    pub async fn authenticate(&self, key: &str) -> Result<Option<Caller>, StoreError> {
        let (hash, asked_at) = (digest(key), Instant::now());
        if let Some(caller) = self.0.recent_keys.get(&hash) {
            return Ok(Some(caller));
        }
        let select = "SELECT id, user_id, workspace, capabilities, is_approver FROM tooldef_keys WHERE hash = $1 AND revoked_at IS NULL";
        let mut rows: Vec<(String, String, String, Option<String>, i64)> =
            self.database().await?.read(select, &[Text(&hash)]).await?;
        let caller = rows.pop().map(|(id, user, workspace, limit, is_approver)| {
            let caller =
                Caller::new(user, workspace).holding_key(id).deciding_for_others(is_approver == 1);
            limit.iter().fold(caller, |caller, joined| caller.limited_to(names(joined).collect()))
        });
        Ok(caller.inspect(|caller| self.0.recent_keys.add(hash, caller.clone(), asked_at)))
    }
}
