//! Show and create for contacts, with no authentication, validation, search terms or events.

use axum::{
    Json, Router,
    extract::{Path, State},
    http::StatusCode,
    routing::{get, post},
    serve::ListenerExt,
};
use serde_json::{Value, json};
use sqlx::{PgPool, postgres::PgPoolOptions};

type Reply = Result<Json<Value>, StatusCode>;

async fn show(State(pool): State<PgPool>, Path(id): Path<String>) -> Reply {
    let select = sqlx::query_scalar("SELECT fields FROM contacts WHERE id = $1").bind(&id);
    let mut fields: Value = select.fetch_one(&pool).await.map_err(|_| StatusCode::NOT_FOUND)?;
    fields["id"] = id.into();
    Ok(Json(json!({ "data": fields })))
}

async fn create(State(pool): State<PgPool>, Json(mut fields): Json<Value>) -> Reply {
    let id = uuid::Uuid::now_v7().to_string();
    let insert =
        sqlx::query("INSERT INTO contacts (id, fields) VALUES ($1, $2)").bind(&id).bind(&fields);
    insert.execute(&pool).await.map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)?;
    fields["id"] = id.into();
    Ok(Json(json!({ "data": fields })))
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let options = PgPoolOptions::new().max_connections(16).test_before_acquire(false);
    let pool = options.connect(&std::env::var("TOOLDEF_DATABASE_URL")?).await?;
    let table = "CREATE TABLE IF NOT EXISTS contacts \
        (id TEXT PRIMARY KEY, fields JSONB NOT NULL, created_at TIMESTAMPTZ DEFAULT now())";
    sqlx::query(table).execute(&pool).await?;
    let router = Router::new()
        .route("/api/v1/workspaces/contacts", post(create))
        .route("/api/v1/workspaces/contacts/{id}", get(show));
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    eprintln!("Listening on http://{}", listener.local_addr()?);
    let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
    Ok(axum::serve(listener, router.with_state(pool)).await?)
}
