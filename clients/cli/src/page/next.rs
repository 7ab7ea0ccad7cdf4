//! The command for the next page. It gets pasted into tickets and chats, so it shows no password.

use std::env;
use std::ffi::OsString;

use shell_quote::Bash;

/// These flags say where a page starts, so the command for the next page has none of them.
const START_FLAGS: [&str; 4] = ["--cursor", "--before", "--around", "--offset"];
/// The one short flag without a value may come before the password's.
const PASSWORD_FLAGS: [&str; 3] = ["-a", "-ca", "--pass"];

/// This process's own command line, with another start.
pub fn advice(flag: &str, cursor: &str) -> String {
    let (mut given, mut words) = (env::args_os().map(OsString::into_encoded_bytes), Vec::new());
    let mut has_password = false;
    while let Some(word) = given.next().filter(|word| word != b"--") {
        let rest_after = |flags: &[&str]| flags.iter().find_map(|flag| word.strip_prefix(flag.as_bytes()));
        let bare_url = without_password(&word);
        has_password |= bare_url.is_some() || rest_after(&PASSWORD_FLAGS).is_some();
        match rest_after(&START_FLAGS).or(rest_after(&PASSWORD_FLAGS)) {
            Some(b"") => _ = given.next(),
            Some(_) => {}
            None => words.push(bare_url.map_or(word, String::into_bytes)),
        }
    }
    words.extend([flag.into(), cursor.into()]);
    let keys = Vec::from_iter(given);
    words.extend((!keys.is_empty()).then(|| "--".into()).into_iter().chain(keys));
    let quoted =
        Vec::from_iter(words.iter().map(|word| String::from_utf8_lossy(&Bash::quote_vec(word)).into_owned()));
    let reminder = if has_password { "  # First put the password in REDISCLI_AUTH." } else { "" };
    format!("Next page: {}{reminder}", quoted.join(" "))
}

/// It is `None` unless the word holds a URL with a password, which that of a socket has in its query.
fn without_password(word: &[u8]) -> Option<String> {
    let text = String::from_utf8_lossy(word);
    let (flag, url) = text.split_at(
        ["--url=", "-u=", "-u", "-cu"]
            .iter()
            .find(|flag| text.starts_with(*flag))
            .map_or(0, |flag| flag.len()),
    );
    let mut url = redis::parse_redis_url(url.trim())?;
    let (passwords, others): (Vec<_>, Vec<_>) =
        url.query_pairs().into_owned().partition(|(name, _)| name == "pass");
    if !passwords.is_empty() {
        url.query_pairs_mut().clear().extend_pairs(others);
    } else if url.password().is_none() {
        return None;
    }
    // A URL without a host has no such password.
    _ = url.set_password(None);
    Some(format!("{flag}{url}"))
}
