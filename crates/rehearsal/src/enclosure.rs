//! A network namespace and a `/tmp/cert` for each of Config Connector's programs.
//!
//! They insist on the ports 443 and 23232 of every address, and the webhook serves whatever key it
//! finds in `/tmp/cert`. In namespaces of its own a program has those to itself, and reaches
//! nothing but the ports of loopback that are relayed to it.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, copy_bidirectional};
use tokio::net::{TcpListener, TcpStream, UnixListener, UnixStream};
use tokio::task::JoinSet;

/// The hidden command of tf2kcc that calls [`run_inside`].
const COMMAND: &str = "enclose";
/// In the rehearsal's folder. It takes an HTTP `CONNECT`, and leads to the webhook.
pub const WEBHOOK_SOCKET: &str = "webhook.sock";
const WEBHOOK_PORT: u16 = 443;
const ESTABLISHED: &[u8] = b"HTTP/1.1 200 OK\r\n\r\n";

/// The webhook deletes `/tmp/cert` and makes it anew, so that cannot be a mount point. It gets a new
/// `/tmp`, with a link to each other entry of the real one. `find` would fail on an entry that goes
/// meanwhile.
const PREPARATION: &str = r#"set -e
ip link set lo up
mount -n -t tmpfs none /var/tmp
mkdir /var/tmp/.outer
mount -n --rbind /tmp /var/tmp/.outer
(cd /var/tmp && printf '%s\0' .outer/* .outer/.[!.]* .outer/..?* | xargs -0 ln -s -t .)
rm -f /var/tmp/cert
mount -n --move /var/tmp /tmp
exec "$@""#;

/// What follows these words runs in new namespaces, as the same user.
const UNSHARE: [&str; 10] = [
    "unshare",
    "--user",
    "--map-current-user",
    "--keep-caps",
    "--net",
    "--mount",
    "sh",
    "-c",
    PREPARATION,
    "sh",
];

/// Containers and some distributions deny it to ordinary users.
pub fn is_allowed() -> bool {
    let trial =
        Command::new(UNSHARE[0]).args(&UNSHARE[1..]).arg("true").stderr(Stdio::null()).status();
    trial.is_ok_and(|status| status.success())
}

pub struct Enclosure {
    tf2kcc: PathBuf,
    ports: Vec<u16>,
    _relays: JoinSet<()>,
}

fn socket_of(port: u16) -> String {
    format!("{port}.sock")
}

impl Enclosure {
    /// Its programs must run in `folder`.
    pub fn open(tf2kcc: &Path, ports: &[u16], folder: &Path) -> Result<Self> {
        let mut relays = JoinSet::new();
        for &port in ports {
            let socket = folder.join(socket_of(port));
            let listener = UnixListener::bind(&socket)
                .with_context(|| format!("cannot listen on {}", socket.display()))?;
            relays.spawn(async move {
                while let Ok((mut inner, _)) = listener.accept().await {
                    tokio::spawn(async move {
                        copy_bidirectional(&mut inner, &mut connect(port).await?).await
                    });
                }
            });
        }
        Ok(Self { tf2kcc: tf2kcc.into(), ports: ports.into(), _relays: relays })
    }

    /// The words to put before a program.
    pub fn launcher(&self, is_webhook: bool) -> Vec<OsString> {
        let ports = self.ports.iter().map(|port| format!("--port={port}"));
        let flags =
            [COMMAND.into()].into_iter().chain(ports).chain(is_webhook.then(|| "--webhook".into()));
        let before = UNSHARE.into_iter().map(OsString::from).chain([self.tf2kcc.clone().into()]);
        before.chain(flags.map(OsString::from)).chain(["--".into()]).collect()
    }
}

async fn connect(port: u16) -> std::io::Result<TcpStream> {
    let stream = TcpStream::connect(("127.0.0.1", port)).await?;
    stream.set_nodelay(true).map(|()| stream)
}

pub async fn webhook_listens(folder: &Path) -> bool {
    let knock = async {
        let mut stream = UnixStream::connect(folder.join(WEBHOOK_SOCKET)).await?;
        stream.write_all(b"CONNECT webhook:443 HTTP/1.1\r\n\r\n").await?;
        stream.read_u8().await
    };
    knock.await.is_ok()
}

/// In the namespace: relays the ports until the program ends, and gives its exit status.
pub async fn run_inside(ports: &[u16], is_webhook: bool, mut program: Command) -> Result<i32> {
    for &port in ports {
        let listener = TcpListener::bind(("127.0.0.1", port)).await?;
        tokio::spawn(async move {
            while let Ok((mut inner, _)) = listener.accept().await {
                let _ = inner.set_nodelay(true);
                tokio::spawn(async move {
                    copy_bidirectional(&mut inner, &mut UnixStream::connect(socket_of(port)).await?)
                        .await
                });
            }
        });
    }
    if is_webhook {
        let listener = UnixListener::bind(WEBHOOK_SOCKET)?;
        tokio::spawn(async move {
            while let Ok((outer, _)) = listener.accept().await {
                tokio::spawn(lead_to_webhook(outer));
            }
        });
    }
    let status = tokio::task::spawn_blocking(move || program.status()).await??;
    Ok(status.code().unwrap_or(1))
}

async fn lead_to_webhook(outer: UnixStream) -> std::io::Result<()> {
    let (mut outer, mut line) = (BufReader::new(outer), String::new());
    // Whatever address the request names, there is only one webhook.
    while outer.read_line(&mut line).await? > "\r\n".len() {}
    let mut webhook = connect(WEBHOOK_PORT).await?;
    outer.write_all(ESTABLISHED).await?;
    copy_bidirectional(&mut outer, &mut webhook).await.map(drop)
}

#[cfg(test)]
mod tests {
    #[test]
    #[ignore = "needs the right to make user namespaces"]
    fn folders_that_come_and_go_in_tmp_are_no_obstacle() {
        let trials = std::thread::spawn(|| (0..30).all(|_| super::is_allowed()));
        while !trials.is_finished() {
            drop([(); 20].map(|()| tempfile::tempdir_in("/tmp").unwrap()));
        }
        assert!(trials.join().unwrap());
    }
}
