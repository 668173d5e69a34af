//! An HTTP server on loopback that can also misbehave below the level of HTTP.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

#[derive(Clone, Debug, Default)]
pub struct Request {
    pub method: String,
    /// With its query, and without the leading slash.
    pub target: String,
    /// With their names in lower case.
    pub headers: Vec<(String, String)>,
}

pub enum Reply {
    /// A status, further header lines, and a body.
    Http(u16, String, String),
    /// Nothing, for as long as the client waits.
    Stall,
    /// Half of the promised body.
    Cut,
    /// A body without end: so many bytes at a time, with this pause between them.
    Endless(usize, std::time::Duration),
}

pub struct Server {
    pub url: String,
    log: Arc<Mutex<Vec<Request>>>,
}

impl Request {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(own, _)| own == name).map(|(_, value)| value.as_str())
    }

    fn read(reader: &mut BufReader<&TcpStream>) -> Option<Self> {
        let mut lines = reader.lines().map_while(Result::ok).take_while(|line| !line.is_empty());
        let start = lines.next()?;
        let (method, rest) = start.split_once(" /")?;
        let header = |line: String| {
            line.split_once(": ").map(|(name, value)| (name.to_lowercase(), value.to_owned()))
        };
        let target = rest.split(' ').next()?.to_owned();
        let request =
            Self { method: method.into(), target, headers: lines.filter_map(header).collect() };
        let length = request.header("content-length").map_or(Some(0), |it| it.parse().ok())?;
        reader.read_exact(&mut vec![0; length]).ok().map(|()| request)
    }
}

impl Server {
    /// `answer` is also told how often the same target has been asked for before.
    pub fn start(answer: impl Fn(&Request, usize) -> Reply + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").expect("loopback has a free port");
        let url = format!("http://{}", listener.local_addr().expect("it is bound"));
        let server = Self { url, log: Arc::default() };
        let shared = Arc::new((answer, server.log.clone()));
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let shared = shared.clone();
                std::thread::spawn(move || serve(&stream, &shared.0, &shared.1));
            }
        });
        server
    }

    pub fn requests(&self) -> Vec<Request> {
        self.log.lock().expect("no thread has panicked").clone()
    }
}

fn serve(
    mut stream: &TcpStream,
    answer: &impl Fn(&Request, usize) -> Reply,
    log: &Mutex<Vec<Request>>,
) -> Option<()> {
    let mut reader = BufReader::new(stream);
    loop {
        let request = Request::read(&mut reader)?;
        let earlier = {
            let mut log = log.lock().ok()?;
            log.push(request.clone());
            log.iter().filter(|other| other.target == request.target).count() - 1
        };
        match answer(&request, earlier) {
            Reply::Http(status, headers, body) => {
                let head =
                    format!("HTTP/1.1 {status} X\r\n{headers}content-length: {}", body.len());
                stream.write_all(format!("{head}\r\n\r\n{body}").as_bytes()).ok()?;
            }
            Reply::Stall => return reader.read_to_end(&mut Vec::new()).ok().map(drop),
            Reply::Endless(bytes, pause) => {
                stream.write_all(b"HTTP/1.1 200 X\r\n\r\n").ok()?;
                loop {
                    stream.write_all(&vec![b' '; bytes]).ok()?;
                    std::thread::sleep(pause);
                }
            }
            Reply::Cut => {
                return stream.write_all(b"HTTP/1.1 200 X\r\ncontent-length: 4\r\n\r\n{}").ok();
            }
        }
    }
}
