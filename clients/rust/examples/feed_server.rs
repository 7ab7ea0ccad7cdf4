//! A feed over HTTP, with axum and the application's own `ConnectionManager`.
//!
//! `GET /feed` gives the newest page, and `?cursor=<cursor>` the next. `GET /feed/live` sends each new entry as a
//! server-sent event, and goes on from `Last-Event-ID` when a browser reconnects.
//!
//! Usage: `CURSOR_SECRET=<32 bytes or more> cargo run --all-features --example feed_server -- URL PORT`

use std::collections::HashMap;
use std::env;

use axum::extract::{Query, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{BoxError, Json, Router};
use futures_util::StreamExt;
use tokio::net::TcpListener;
use zpage_client::{AsyncPager, Error, FollowOptions, Options, Page, Secrets, redis};

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let [url, port] = &Vec::from_iter(env::args().skip(1))[..] else {
        return Err("give a URL and a port".into());
    };
    let client = redis::Client::open(&**url)?;
    let manager = client.get_connection_manager().await?;
    // Pages go over the manager. With the client, all followers hear of writes on two more connections.
    let pager =
        AsyncPager::new(manager).notices_from(client).sealed(Secrets::new([env::var("CURSOR_SECRET")?])?);

    let routes = Router::new().route("/feed", get(page)).route("/feed/live", get(live)).with_state(pager);
    let listener = TcpListener::bind(("127.0.0.1", port.parse()?)).await?;
    println!("http://{}/feed", listener.local_addr()?);
    Ok(axum::serve(listener, routes).await?)
}

async fn page(
    State(pager): State<AsyncPager>,
    Query(query): Query<HashMap<String, String>>,
) -> Result<Json<Page>, Failure> {
    Ok(Json(pager.page("feed", Options::new().rev().cursor(query.get("cursor"))).await?))
}

async fn live(State(pager): State<AsyncPager>, headers: HeaderMap) -> Result<impl IntoResponse, Failure> {
    let options = match headers.get("Last-Event-ID").and_then(|id| id.to_str().ok()) {
        Some(cursor) => FollowOptions::new(Options::new().cursor(cursor)),
        None => FollowOptions::new(Options::new()).backlog(20),
    };
    let events = pager.follow("feed", options)?.map(|page| -> Result<Event, BoxError> {
        let page = page?;
        Ok(Event::default().id(page.cursor.as_deref().unwrap_or_default()).json_data(&page)?)
    });
    Ok(Sse::new(events).keep_alive(KeepAlive::default()))
}

struct Failure(Error);

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self(error)
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let (status, cause) = match self.0 {
            Error::InvalidCall(cause) | Error::InvalidCursor(cause) => (StatusCode::BAD_REQUEST, cause),
            _ => (StatusCode::SERVICE_UNAVAILABLE, "the feed cannot be read now".into()),
        };
        (status, Json(HashMap::from([("error", cause)]))).into_response()
    }
}
