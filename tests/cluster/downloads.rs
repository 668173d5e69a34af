//! A rehearsal's programs, from a real registry and a file server on loopback.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::process::{Child, Command, Stdio};

use wiremock::{MockServer, ResponseTemplate};

use crate::rig::theatre::Theatre;
use crate::rig::understudy::write_script;
use crate::rig::{Ran, http};
use crate::support::scratch::files_under;

/// The images' programs end at once, with words that show that they have run.
struct Mirror {
    theatre: Theatre,
    registry: Child,
    images: String,
    files: MockServer,
    sha512: String,
}

impl Drop for Mirror {
    fn drop(&mut self) {
        let _ = self.registry.kill().and_then(|()| self.registry.wait());
    }
}

impl Mirror {
    fn start() -> Self {
        let theatre = Theatre::with_topics(&["orders"]);
        let shell = |script: &str| {
            Ran::of(Command::new("sh").args(["-ec", script]).current_dir(theatre.path("")))
                .exits(0)
                .stdout
        };
        shell("mkdir -p blobs configconnector controller-tools/envtest");
        let mut serve = Command::new("crane");
        serve
            .args(["registry", "serve", "--address", "127.0.0.1:0", "--disk"])
            .arg(theatre.path("blobs"));
        let mut registry = serve.stderr(Stdio::piped()).spawn().unwrap();
        let mut log = BufReader::new(registry.stderr.take().unwrap()).lines().map_while(Result::ok);
        let port =
            log.find_map(|line| Some(line.split_once("serving on port ")?.1.to_owned())).unwrap();
        std::thread::spawn(move || log.count());
        let images = format!("127.0.0.1:{port}/cnrm");
        for (image, program) in [("controller", "manager"), ("webhook", "webhook")] {
            write_script(
                &theatre.path(&format!("configconnector/{program}")),
                "#!/bin/sh\necho from the image; exit 3\n",
            );
            shell(&format!(
                "tar -cf own.tar configconnector/{program}; tar -cf other.tar state.json
                 crane append --oci-empty-base -f own.tar -f other.tar -t {images}/{image}:1.155.1"
            ));
        }
        for name in ["etcd", "kube-apiserver"] {
            let real = shell(&format!("command -v {name}"));
            write_script(
                &theatre.path(&format!("controller-tools/envtest/{name}")),
                &format!("#!/bin/sh\nexec '{}' \"$@\"\n", real.trim()),
            );
        }
        let sha512 = shell("tar -czf envtest.tar.gz controller-tools; sha512sum envtest.tar.gz")
            [..128]
            .to_owned();
        let files = http::serve(
            ResponseTemplate::new(200)
                .set_body_bytes(std::fs::read(theatre.path("envtest.tar.gz")).unwrap()),
        );
        Self { theatre, registry, images, files, sha512 }
    }

    fn rehearse(&self, envtest: &str) -> Command {
        let mut command = self.theatre.tf2kcc(&format!(
            "rehearse out --kcc-version 1.155.1 --images {} --envtest {envtest}",
            self.images
        ));
        command
            .env("XDG_CACHE_HOME", self.theatre.path("cache"))
            .env("PATH", "/usr/bin:/bin:/usr/sbin");
        command
    }

    fn envtest(&self) -> String {
        format!("{}/envtest.tar.gz#{}", self.files.uri(), self.sha512)
    }

    fn cached(&self) -> Vec<String> {
        let files = files_under(&self.theatre.path("cache"), |_| true).into_keys();
        let mut names =
            Vec::from_iter(files.map(|file| file.rsplit('/').next().unwrap().to_owned()));
        names.sort();
        names
    }
}

#[test]
#[ignore = "needs crane, kube-apiserver, etcd, unshare and ip"]
fn the_programs_are_announced_downloaded_once_and_run() {
    let mut mirror = Mirror::start();
    let first = Ran::of(&mut mirror.rehearse(&mirror.envtest())).exits(2).says("from the image");
    first.says(&format!("Downloading `manager` from {}/controller:1.155.1@sha256:", mirror.images));
    assert_eq!(mirror.cached(), ["etcd", "kube-apiserver", "manager", "webhook"]);
    mirror.registry.kill().unwrap();
    let second = Ran::of(&mut mirror.rehearse(&mirror.envtest())).says("from the image");
    assert!(!second.text.contains("Downloading"), "{}", second.text);
}

#[test]
#[ignore = "needs crane, kube-apiserver and etcd"]
fn an_image_with_a_wrong_digest_is_refused() {
    let mut mirror = Mirror::start();
    let image = format!("{}/controller:1.155.1", mirror.images);
    let manifest = Ran::of(Command::new("crane").args(["manifest", &image])).exits(0).stdout;
    let blobs = mirror.theatre.path("blobs/sha256");
    // The real registry serves no blob that is damaged.
    let damaging = http::serve(move |request: &wiremock::Request| {
        let Some((_, digest)) = request.url.path().split_once("/blobs/sha256:") else {
            let media_type = "application/vnd.oci.image.manifest.v1+json";
            return ResponseTemplate::new(200).set_body_raw(manifest.clone(), media_type);
        };
        let mut bytes = std::fs::read(blobs.join(digest)).unwrap();
        // The time in a gzip header is no part of what it holds, so only the digest can tell.
        bytes[4] ^= u8::from(bytes.starts_with(&[0x1f, 0x8b]));
        ResponseTemplate::new(200).set_body_bytes(bytes)
    });
    mirror.images = format!("{}/cnrm", damaging.address());
    Ran::of(&mut mirror.rehearse(&mirror.envtest()))
        .exits(2)
        .says("cannot download")
        .says("digest");
    assert_eq!(mirror.cached(), [""; 0]);
}

#[test]
#[ignore = "needs crane, kube-apiserver, etcd, unshare and ip"]
fn a_wrong_or_interrupted_archive_leaves_nothing() {
    let mirror = Mirror::start();
    Ran::of(&mut mirror.rehearse(&mirror.files.uri()))
        .exits(2)
        .says(&format!("its digest is {}", mirror.sha512));

    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut run =
        mirror.rehearse(&format!("http://{}/", listener.local_addr().unwrap())).spawn().unwrap();
    let mut stream = listener.accept().unwrap().0;
    BufReader::new(&stream).lines().map_while(Result::ok).find(String::is_empty);
    // More than a socket holds, so some of it has been saved.
    stream
        .write_all(
            &[b"HTTP/1.1 200 OK\r\ncontent-length: 99000000\r\n\r\n", &vec![0; 20 << 20][..]]
                .concat(),
        )
        .unwrap();
    run.kill().and_then(|()| run.wait()).unwrap();
    assert_eq!(mirror.cached(), ["manager", "webhook"]);
}
