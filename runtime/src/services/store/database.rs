//! One way to run a statement on either database. Both take `$1` for a parameter.

use std::{fs, io, path::Path, time::Duration};

use sqlx::{
    AssertSqlSafe, FromRow, PgPool, Postgres, Sqlite, SqlitePool,
    postgres::{PgPoolOptions, PgRow},
    sqlite::{
        SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions, SqliteRow, SqliteSynchronous,
    },
};

use super::{Failure, StoreError};
use crate::{
    limits::{DATABASE_CONNECTIONS, DATABASE_WAIT},
    services::postgres,
};

#[derive(Clone, Copy)]
pub(crate) enum Param<'a> {
    Text(&'a str),
    MaybeText(Option<&'a str>),
    Int(i64),
}

/// A tuple of `String`, `i64` and `Option`s of them.
pub(crate) trait Row:
    for<'r> FromRow<'r, SqliteRow> + for<'r> FromRow<'r, PgRow> + Send + Unpin
{
}
impl<T: for<'r> FromRow<'r, SqliteRow> + for<'r> FromRow<'r, PgRow> + Send + Unpin> Row for T {}

pub(crate) enum Database {
    /// Writers queue for one connection, which is fairer and faster than SQLite's own retries.
    Sqlite {
        readers: SqlitePool,
        writer: SqlitePool,
    },
    Postgres(PgPool),
    /// PostgreSQL behind a pooler, which may give each transaction another server connection.
    Pooler(PgPool),
}

pub(crate) enum Transaction {
    Sqlite(sqlx::Transaction<'static, Sqlite>),
    Postgres(sqlx::Transaction<'static, Postgres>),
}

/// Statements are put together from our own fragments only. Every value is a parameter.
macro_rules! fetch {
    ($sql:expr, $params:expr, $on:expr) => {{
        let query =
            $params.iter().fold(sqlx::query_as(AssertSqlSafe($sql)), |query, param| match *param {
                Param::Text(text) => query.bind(text),
                Param::MaybeText(text) => query.bind(text),
                Param::Int(int) => query.bind(int),
            });
        Ok(query.fetch_all($on).await?)
    }};
}

impl Database {
    pub async fn connect(url: &str) -> Result<Self, Failure> {
        match url.split_once(':') {
            Some(("sqlite", _)) => Self::sqlite(url).await,
            Some(("postgres" | "postgresql", _)) => Self::postgres(url).await,
            _ => {
                Err(StoreError("a database URL starts with sqlite:// or postgres://".into()).into())
            }
        }
    }

    async fn sqlite(url: &str) -> Result<Self, Failure> {
        let options: SqliteConnectOptions = url.parse()?;
        let path = options.get_filename().to_owned();
        let cannot_open = |cause: &dyn std::fmt::Display| {
            Failure::outage(format!("cannot open the database {}: {cause}", path.display()))
        };
        if url.contains(":memory:") || url.contains("mode=memory") {
            let only =
                SqlitePoolOptions::new().max_connections(1).idle_timeout(None).max_lifetime(None);
            let pool = only.connect_with(options).await?;
            return Ok(Self::Sqlite { readers: pool.clone(), writer: pool });
        }
        create_private(&path).map_err(|error| cannot_open(&error))?;
        let options = options
            .journal_mode(SqliteJournalMode::Wal)
            .synchronous(SqliteSynchronous::Full)
            .busy_timeout(DATABASE_WAIT);
        let pool = |connections| {
            SqlitePoolOptions::new().max_connections(connections).test_before_acquire(false)
        };
        // Switching a new file to WAL does not wait for another process that does the same.
        let mut retries = 0..100;
        let writer = loop {
            match pool(1).connect_with(options.clone()).await {
                Err(error) if error.to_string().contains("locked") && retries.next().is_some() => {
                    tokio::time::sleep(Duration::from_millis(50)).await;
                }
                connected => break connected.map_err(|error| cannot_open(&error))?,
            }
        };
        Ok(Self::Sqlite { readers: pool(DATABASE_CONNECTIONS).connect_lazy_with(options), writer })
    }

    async fn postgres(url: &str) -> Result<Self, Failure> {
        let options = postgres::connect_options(url)
            .map_err(|fault| StoreError(format!("the database URL {fault}")))?;
        let place = format!("{}:{}", options.get_host(), options.get_port());
        // A round trip before each query would double its cost, so only idle connections are tested.
        let pool = PgPoolOptions::new()
            .max_connections(DATABASE_CONNECTIONS)
            .acquire_timeout(DATABASE_WAIT)
            .test_before_acquire(false);
        let pool = pool.before_acquire(|connection, meta| {
            Box::pin(async move {
                if meta.idle_for > Duration::from_secs(1) {
                    sqlx::Connection::ping(connection).await?;
                }
                Ok(true)
            })
        });
        let pool = pool.connect_with(options.clone()).await.map_err(|error| {
            let cause = postgres::connect_failure(&error);
            Failure::outage(format!("cannot connect to PostgreSQL at {place}: {cause}"))
        })?;
        let mut first = pool.acquire().await?;
        if postgres::is_direct(&mut first).await? {
            return Ok(Self::Postgres(pool));
        }
        // A named statement would stay behind on a server connection that others share.
        pool.set_connect_options(options.statement_cache_capacity(0));
        first.close().await?;
        Ok(Self::Pooler(pool))
    }

    /// The fragment for this database.
    pub fn pick<T>(&self, sqlite: T, postgres: T) -> T {
        match self {
            Self::Sqlite { .. } => sqlite,
            Self::Postgres(_) | Self::Pooler(_) => postgres,
        }
    }

    pub async fn read<R: Row>(&self, sql: &str, params: &[Param<'_>]) -> Result<Vec<R>, Failure> {
        match self {
            Self::Sqlite { readers, .. } => fetch!(sql, params, readers),
            Self::Postgres(pool) => fetch!(sql, params, pool),
            Self::Pooler(_) => Box::pin(self.in_transaction(sql, params)).await,
        }
    }

    /// Runs one statement that writes. Once this returns, the write is durable.
    pub async fn write<R: Row>(&self, sql: &str, params: &[Param<'_>]) -> Result<Vec<R>, Failure> {
        match self {
            Self::Sqlite { writer, .. } => fetch!(sql, params, writer),
            Self::Postgres(pool) => fetch!(sql, params, pool),
            Self::Pooler(_) => Box::pin(self.in_transaction(sql, params)).await,
        }
    }

    /// The driver prepares and runs in two exchanges, which only a transaction keeps on one server connection.
    async fn in_transaction<R: Row>(
        &self,
        sql: &str,
        params: &[Param<'_>],
    ) -> Result<Vec<R>, Failure> {
        let mut transaction = self.begin().await?;
        let rows = transaction.run(sql, params).await?;
        transaction.commit().await?;
        Ok(rows)
    }

    /// On SQLite it holds the database's one write lock. On PostgreSQL, lock rows with `FOR UPDATE`.
    pub async fn begin(&self) -> Result<Transaction, Failure> {
        Ok(match self {
            Self::Sqlite { writer, .. } => {
                Transaction::Sqlite(writer.begin_with("BEGIN IMMEDIATE").await?)
            }
            Self::Postgres(pool) | Self::Pooler(pool) => Transaction::Postgres(pool.begin().await?),
        })
    }
}

impl Transaction {
    /// Waits for any other transaction that has locked this name. SQLite has one writer anyway.
    pub async fn lock(&mut self, name: &str) -> Result<(), Failure> {
        if let Self::Postgres(_) = self {
            self.run::<()>("SELECT pg_advisory_xact_lock(hashtext($1))", &[Param::Text(name)])
                .await?;
        }
        Ok(())
    }

    pub async fn run<R: Row>(
        &mut self,
        sql: &str,
        params: &[Param<'_>],
    ) -> Result<Vec<R>, Failure> {
        match self {
            Self::Sqlite(open) => fetch!(sql, params, &mut **open),
            Self::Postgres(open) => fetch!(sql, params, &mut **open),
        }
    }

    pub async fn commit(self) -> Result<(), Failure> {
        match self {
            Self::Sqlite(open) => Ok(open.commit().await?),
            Self::Postgres(open) => Ok(open.commit().await?),
        }
    }
}

/// Makes the file and its folder if they are absent, for their owner alone.
fn create_private(path: &Path) -> io::Result<()> {
    fs::create_dir_all(path.with_file_name(""))?;
    let mut options = fs::File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    // Never opened if it is there: closing a file drops the locks that this process holds on it.
    match options.write(true).create_new(true).open(path) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
        _ => Ok(()),
    }
}
